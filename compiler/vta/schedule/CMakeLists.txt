vtakit_library(vta_schedule PUBLIC vtakit::vta_lower)
target_compile_options(vtakit_vta_schedule PRIVATE -ftree-vectorize)
