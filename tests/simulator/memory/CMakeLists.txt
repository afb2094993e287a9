vtakit_test(memory QUICK vtakit::memory)
