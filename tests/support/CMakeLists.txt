vtakit_test(support QUICK vtakit::support)
target_link_options(support_test PRIVATE LINKER:--wrap=open)
