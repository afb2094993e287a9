add_library(runtime_test_kernels OBJECT kernels.c)
target_compile_options(runtime_test_kernels PRIVATE -fno-stack-protector -fno-sanitize=all)

vtakit_test(runtime QUICK vtakit::runtime vtakit::c)
add_dependencies(runtime_test runtime_test_kernels)
set_source_files_properties(modules.cc PROPERTIES
  COMPILE_DEFINITIONS VTAKIT_TEST_KERNELS="$<TARGET_OBJECTS:runtime_test_kernels>")
