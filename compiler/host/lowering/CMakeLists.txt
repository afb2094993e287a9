vtakit_library(lowering
  PUBLIC vtakit::accel vtakit::codegen vtakit::graph vtakit::runtime
  PRIVATE vtakit::gpu vtakit::ops vtakit::placement)
