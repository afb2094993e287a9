vtakit_library(pipeline
  PUBLIC vtakit::host_cost vtakit::onnx vtakit::placement vtakit::runtime
  PRIVATE vtakit::lowering vtakit::oneflow vtakit::ops vtakit::passes)
