vtakit_library(codegen PUBLIC vtakit::llvm)
