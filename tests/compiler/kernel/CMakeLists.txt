vtakit_test(kernel vtakit::kernel_schedule)
