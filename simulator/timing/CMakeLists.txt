vtakit_library(timing PUBLIC vtakit::hardware PRIVATE vtakit::memory)
