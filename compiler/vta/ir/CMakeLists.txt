vtakit_library(vta_ir PUBLIC vtakit::hardware)
target_compile_options(vtakit_vta_ir PRIVATE -ftree-vectorize)
