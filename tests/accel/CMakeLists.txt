vtakit_test(accel QUICK vtakit::vta_stored vtakit::behavioural vtakit::random vtakit::timing)
