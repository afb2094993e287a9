vtakit_library(accel PUBLIC vtakit::vta_ir PRIVATE vtakit::timing)
target_compile_options(vtakit_accel PRIVATE -ftree-vectorize)
