vtakit_library(loader PUBLIC vtakit::module)
