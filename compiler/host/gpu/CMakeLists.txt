vtakit_library(gpu PUBLIC vtakit::codegen vtakit::runtime PRIVATE LLVM)
target_include_directories(vtakit_gpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
