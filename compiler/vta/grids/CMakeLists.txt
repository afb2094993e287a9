vtakit_library(grids PUBLIC vtakit::capabilities PRIVATE vtakit::ops vtakit::passes)
