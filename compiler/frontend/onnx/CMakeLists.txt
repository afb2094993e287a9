# ONNX's package needs Protobuf's targets, and does not look for them itself.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

vtakit_library(onnx PUBLIC vtakit::source PRIVATE onnx_proto)
