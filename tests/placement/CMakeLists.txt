vtakit_test(placement vtakit::behavioural vtakit::ops vtakit::passes vtakit::partition vtakit::random)
