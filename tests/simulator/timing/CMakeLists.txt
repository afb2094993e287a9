vtakit_test(timing QUICK vtakit::timing)
