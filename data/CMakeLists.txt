find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

vtakit_library(dataset PUBLIC vtakit::runtime PRIVATE vtakit::onnx ${STB_LIBRARY})
target_include_directories(vtakit_dataset SYSTEM PRIVATE ${STB_INCLUDE_DIR})
