vtakit_library(lowering
  PUBLIC vtakit::vta_emit vtakit::codegen vtakit::graph vtakit::runtime
  PRIVATE vtakit::gpu vtakit::ops vtakit::partition)
