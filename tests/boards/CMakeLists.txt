vtakit_test(boards QUICK vtakit::boards)
