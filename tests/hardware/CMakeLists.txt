vtakit_test(hardware QUICK vtakit::hardware)
