vtakit_library(oneflow PUBLIC vtakit::onnx)
