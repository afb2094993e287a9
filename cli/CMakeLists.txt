find_package(CLI11 REQUIRED)

vtakit_library(cli PRIVATE CLI11::CLI11 vtakit::memory
  PUBLIC vtakit::api vtakit::oneflow vtakit::project vtakit::remote vtakit::rtl)
set_source_files_properties(command.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(vtakit main.cc)
target_link_libraries(vtakit PRIVATE vtakit::cli)
