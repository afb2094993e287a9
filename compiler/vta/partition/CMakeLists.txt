vtakit_library(partition
  PUBLIC vtakit::capabilities vtakit::module vtakit::vta_stored
  PRIVATE vtakit::ops vtakit::passes)
