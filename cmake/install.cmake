# What `cmake --install`, the Debian packages and a wheel hold. docs/install.md lists it for users.
include(CMakePackageConfigHelpers)

# A wheel's files are named from site-packages, and pip moves two of its folders into the environment.
if(SKBUILD)
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(root ${SKBUILD_DATA_DIR}/)
else()
  set(bin bin)
  set(root "")
endif()

install(TARGETS vtakit-run DESTINATION ${bin} COMPONENT program)
if(TARGET vtakit)
  install(TARGETS vtakit DESTINATION ${bin} COMPONENT program)
  install(DIRECTORY docs examples DESTINATION ${root}share/vtakit COMPONENT program USE_SOURCE_PERMISSIONS
          PATTERN __pycache__ EXCLUDE)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${root}share/vtakit COMPONENT program)
endif()
foreach(processor IN LISTS board_processors)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/${processor}/bin/vtakit-run DESTINATION ${root}lib/vtakit/${processor}/bin
          COMPONENT program)
endforeach()
if(TARGET vtakit_xrt)
  install(TARGETS vtakit_xrt DESTINATION ${root}lib COMPONENT xrt)
endif()

# For find_package(vtakit).
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)
install(TARGETS vtakit_c vtakit_vta_driver EXPORT vtakit INCLUDES DESTINATION include)
install(EXPORT vtakit FILE vtakit-targets.cmake NAMESPACE vtakit:: DESTINATION lib/cmake/vtakit)
install(FILES include/vtakit/vtakit.h include/vtakit/vta_driver.h DESTINATION include/vtakit)
if(TARGET vtakit_schedule)
  install(TARGETS vtakit_schedule EXPORT vtakit_schedule INCLUDES DESTINATION include)
  install(EXPORT vtakit_schedule FILE vtakit-schedule.cmake NAMESPACE vtakit:: DESTINATION lib/cmake/vtakit)
  install(FILES include/vtakit/schedule.h DESTINATION include/vtakit)
  foreach(folder support compiler/host/kernel compiler/host/schedule compiler/host/llvm compiler/host/jit)
    file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h)
    install(FILES ${headers} DESTINATION include/vtakit/detail/${folder})
  endforeach()
endif()
write_basic_package_version_file(vtakit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/vtakit-config.cmake ${PROJECT_BINARY_DIR}/vtakit-config-version.cmake DESTINATION lib/cmake/vtakit)
