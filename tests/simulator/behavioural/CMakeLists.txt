vtakit_test(behavioural QUICK vtakit::behavioural vtakit::random)
add_dependencies(behavioural_test compare_engines)
