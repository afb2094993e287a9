vtakit_library(jit PUBLIC vtakit::codegen PRIVATE vtakit::gpu vtakit::runtime)
target_include_directories(vtakit_jit INTERFACE ${PROJECT_SOURCE_DIR}/include)

# The library behind <vtakit/schedule.h>. That header exposes C++ types, so each minor version has its own ABI.
add_library(vtakit_schedule SHARED
  $<TARGET_OBJECTS:vtakit_jit> $<TARGET_OBJECTS:vtakit_kernel> $<TARGET_OBJECTS:vtakit_kernel_schedule>
  $<TARGET_OBJECTS:vtakit_support>)
add_library(vtakit::schedule ALIAS vtakit_schedule)
target_link_libraries(vtakit_schedule PUBLIC fmt::fmt PRIVATE vtakit::jit)
target_compile_features(vtakit_schedule PUBLIC cxx_std_20)
target_include_directories(vtakit_schedule INTERFACE
  $<BUILD_INTERFACE:$<TARGET_PROPERTY:vtakit_jit,INTERFACE_INCLUDE_DIRECTORIES>>
  $<INSTALL_INTERFACE:include/vtakit/detail>)
set_target_properties(vtakit_schedule PROPERTIES EXPORT_NAME schedule LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
