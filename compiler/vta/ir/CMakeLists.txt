vtakit_library(vta_ir PUBLIC vtakit::hardware)
