vtakit_library(oneflow PUBLIC vtakit::source)
