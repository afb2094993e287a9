vtakit_library(accel PUBLIC vtakit::vta_stored)
target_compile_options(vtakit_accel PRIVATE -ftree-vectorize)
