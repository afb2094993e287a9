vtakit_library(placement
  PUBLIC vtakit::graph vtakit::vta_stored
  PRIVATE vtakit::behavioural vtakit::ops vtakit::passes)
