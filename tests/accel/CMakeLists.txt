vtakit_test(accel vtakit::vta_stored vtakit::behavioural vtakit::random)
