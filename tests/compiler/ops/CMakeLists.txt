vtakit_test(ops QUICK vtakit::ops)
