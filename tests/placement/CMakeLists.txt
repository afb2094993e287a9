vtakit_test(placement QUICK vtakit::behavioural vtakit::ops vtakit::passes vtakit::partition vtakit::random)
