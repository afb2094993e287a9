vtakit_library(vta_stored PUBLIC vtakit::vta_emit PRIVATE vtakit::behavioural)
