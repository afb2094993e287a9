vtakit_test(rtl_layers vtakit::devices vtakit::frontend vtakit::passes vtakit::partition)
