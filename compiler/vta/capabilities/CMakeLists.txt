vtakit_library(capabilities PUBLIC vtakit::graph vtakit::vta_ir PRIVATE vtakit::ops)
