vtakit_library(vta_lower PARTS passes rows PUBLIC vtakit::vta_ir)
target_compile_options(vtakit_vta_lower PRIVATE -ftree-vectorize)
