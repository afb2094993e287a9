vtakit_test(graph QUICK vtakit::graph)
