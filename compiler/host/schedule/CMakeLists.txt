vtakit_library(kernel_schedule PUBLIC vtakit::kernel)
