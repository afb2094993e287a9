# The kinds of target that folders declare.

# vtakit_library(NAME [PARTS folder...] [PUBLIC lib...] [PRIVATE lib...])
#
# Builds the sources of the current folder and of its PARTS, less main.cc, as vtakit::NAME. Headers are
# included by their path from the repository's root, through a link that only dependants see: an #include
# against the layering fails.
function(vtakit_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PARTS;PUBLIC;PRIVATE")
  list(TRANSFORM arg_PARTS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS *.cc ${arg_PARTS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(vtakit_${name} STATIC ${sources})
  add_library(vtakit::${name} ALIAS vtakit_${name})
  target_link_libraries(vtakit_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(include_root ${PROJECT_BINARY_DIR}/headers/${name})
  get_filename_component(parent ${include_root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${folder} SYMBOLIC)
  target_include_directories(vtakit_${name} PUBLIC ${include_root})
  target_compile_features(vtakit_${name} PUBLIC cxx_std_20)
endfunction()

# vtakit_test(NAME [QUICK] lib...)
#
# Builds the current folder's sources as the GoogleTest program NAME_test. A QUICK one takes some seconds: its
# tests get the label `quick`, and the target quick_tests builds it.
function(vtakit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg QUICK "" "")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${arg_UNPARSED_ARGUMENTS} vtakit::testing GTest::gmock_main)
  target_compile_options(${name}_test PRIVATE -O0)
  set(label slow)
  if(arg_QUICK)
    set(label quick)
    add_dependencies(quick_tests ${name}_test)
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 1200 LABELS ${label})
endfunction()

# vtakit_embed(TARGET OUTPUT file...)
#
# Lets TARGET #include "OUTPUT", which holds an initialiser {"name", "text"} for each file.
function(vtakit_embed target output)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${folder}/${output} DEPENDS ${ARGN} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DOUTPUT=${folder}/${output} "-DFILES=${ARGN}" -P ${script}
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  target_sources(${target} PRIVATE ${folder}/${output})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
