vtakit_library(partition
  PARTS moves rules
  PUBLIC vtakit::capabilities vtakit::module vtakit::vta_stored
  PRIVATE vtakit::grids vtakit::host_cost vtakit::ops vtakit::passes)
