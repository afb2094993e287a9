vtakit_library(memory PUBLIC vtakit::hardware)
