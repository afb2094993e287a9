vtakit_library(pipeline
  PUBLIC vtakit::frontend vtakit::host_cost vtakit::partition vtakit::runtime
  PRIVATE vtakit::lowering vtakit::ops vtakit::passes)
