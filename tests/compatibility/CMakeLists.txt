vtakit_test(compatibility QUICK)
add_dependencies(compatibility_test vtakit)
