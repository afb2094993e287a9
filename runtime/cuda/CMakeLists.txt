vtakit_library(cuda PUBLIC vtakit::module PRIVATE ${CMAKE_DL_LIBS})
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(vtakit_cuda PRIVATE VTAKIT_STATIC_RUNTIME)
endif()
