find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

vtakit_library(rtl_bench PUBLIC vtakit::hardware PRIVATE vtakit::memory vtakit::rtl ${CMAKE_DL_LIBS})
target_include_directories(vtakit_rtl_bench SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
vtakit_embed(vtakit_rtl_bench bridge.inc bridge/bridge.h bridge/bridge.cpp bridge/options.f)
