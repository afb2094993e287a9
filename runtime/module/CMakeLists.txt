vtakit_library(module PUBLIC vtakit::hardware)
