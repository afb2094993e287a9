vtakit_library(driver PARTS litex uio PUBLIC vtakit::hardware PRIVATE vtakit::behavioural vtakit::timing)

# A cross build's runner is static, and so can load no plugin.
if(NOT CMAKE_CROSSCOMPILING)
  target_sources(vtakit_driver PRIVATE xrt/xrt_platform.cc)
  target_link_libraries(vtakit_driver PRIVATE ${CMAKE_DL_LIBS})
  add_subdirectory(xrt/plugin)
endif()
