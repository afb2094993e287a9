vtakit_library(hardware PARTS config isa resources PUBLIC vtakit::support)
