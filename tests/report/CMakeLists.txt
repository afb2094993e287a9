vtakit_test(report vtakit::ops vtakit::passes vtakit::report)
