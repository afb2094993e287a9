vtakit_library(quantize
  PUBLIC vtakit::dataset vtakit::frontend vtakit::onnx
  PRIVATE vtakit::ops vtakit::passes vtakit::pipeline)
