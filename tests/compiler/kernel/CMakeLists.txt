vtakit_test(kernel QUICK vtakit::kernel_schedule)
