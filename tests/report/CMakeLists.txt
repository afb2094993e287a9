vtakit_test(report QUICK vtakit::ops vtakit::passes vtakit::report)
