add_subdirectory(source)
add_subdirectory(onnx)
add_subdirectory(oneflow)
add_subdirectory(tflite)

vtakit_library(frontend PUBLIC vtakit::source PRIVATE vtakit::oneflow vtakit::onnx vtakit::tflite)
