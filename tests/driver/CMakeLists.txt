add_executable(original_replay original_replay.c)
target_link_libraries(original_replay PRIVATE vtakit::vta_driver)

add_executable(tvm_double tvm_double.c)
target_include_directories(tvm_double PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tvm_double PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(tvm_double PROPERTIES ENABLE_EXPORTS ON)

vtakit_test(driver vtakit::devices vtakit::random vtakit::runtime vtakit::c vtakit::vta_driver)
add_dependencies(driver_test vtakit vtakit-run original_replay tvm_double)

if(TARGET vtakit_xrt)
  # XRT loads the rest of itself from $XILINX_XRT/lib, which Debian's layout lacks.
  get_filename_component(xrt_libraries ${XRT_LIBRARY} DIRECTORY)
  file(CREATE_LINK ${xrt_libraries} ${CMAKE_CURRENT_BINARY_DIR}/lib SYMBOLIC)
  set_source_files_properties(test_board.cc xrt/fake_card.cc PROPERTIES
                              COMPILE_DEFINITIONS VTAKIT_XRT_ROOT="${CMAKE_CURRENT_BINARY_DIR}")

  target_sources(driver_test PRIVATE xrt/fake_card.cc xrt/xrt_test.cc)
  target_link_libraries(driver_test PRIVATE xrt)
  target_link_options(driver_test PRIVATE LINKER:--export-dynamic-symbol=_ZN*3xrt2*)
endif()
