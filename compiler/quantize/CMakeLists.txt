vtakit_library(quantize
  PARTS calibration prepare quality search
  PUBLIC vtakit::data vtakit::frontend vtakit::onnx
  PRIVATE vtakit::capabilities vtakit::host_cost vtakit::ops vtakit::passes vtakit::pipeline)
target_compile_options(vtakit_quantize PRIVATE -ftree-vectorize)
