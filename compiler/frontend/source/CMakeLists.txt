vtakit_library(source PUBLIC vtakit::graph PRIVATE vtakit::ops)
