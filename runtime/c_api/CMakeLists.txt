# c_library(TARGET NAME SOURCE lib...)
#
# Builds libNAME.so, which exports the functions of include/vtakit/NAME.h and nothing else.
function(c_library target name source)
  add_library(vtakit_${target} SHARED ${source})
  add_library(vtakit::${target} ALIAS vtakit_${target})
  target_include_directories(vtakit_${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(vtakit_${target} PRIVATE ${ARGN})
  target_link_options(vtakit_${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      LINKER:--gc-sections,--as-needed)
  set_target_properties(vtakit_${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${target} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

c_library(c vtakit c_api.cc vtakit::runtime vtakit::devices)
c_library(vta_driver vta_driver vta_driver.cc vtakit::devices)
target_sources(vtakit_vta_driver PRIVATE tvm_profiler.cc)
