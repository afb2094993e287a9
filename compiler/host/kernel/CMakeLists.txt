vtakit_library(kernel PUBLIC vtakit::support)
