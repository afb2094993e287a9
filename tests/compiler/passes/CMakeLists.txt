vtakit_test(passes QUICK vtakit::passes vtakit::ops)
