vtakit_library(source PARTS dialects PUBLIC vtakit::graph PRIVATE vtakit::ops)
