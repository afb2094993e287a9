find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

# ONNX's own library parses the models that the tests write as text.
vtakit_test(onnx vtakit::onnx vtakit::pipeline vtakit::ops onnx)
