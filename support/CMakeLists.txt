if(CMAKE_CROSSCOMPILING)
  include(${PROJECT_SOURCE_DIR}/cmake/fmt_from_headers.cmake)
else()
  find_package(fmt REQUIRED GLOBAL)
endif()
find_package(nlohmann_json REQUIRED)

vtakit_library(support PARTS formats PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cc PROPERTIES COMPILE_DEFINITIONS VTAKIT_VERSION="${PROJECT_VERSION}")

# Objects of their own, so that only programs that read .npz files need libzip.
set_source_files_properties(formats/npz.cc formats/zip.cc formats/zip_stored.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CROSSCOMPILING)
  set_source_files_properties(formats/zip.cc PROPERTIES HEADER_FILE_ONLY ON)
else()
  set_source_files_properties(formats/zip_stored.cc PROPERTIES HEADER_FILE_ONLY ON)
  find_library(ZIP_LIBRARY zip REQUIRED)
  target_link_libraries(vtakit_support PRIVATE ${ZIP_LIBRARY})
endif()
