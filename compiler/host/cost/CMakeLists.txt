vtakit_library(host_cost PUBLIC vtakit::boards vtakit::graph PRIVATE vtakit::ops)
