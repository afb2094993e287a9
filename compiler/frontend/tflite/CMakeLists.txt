find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h REQUIRED)

vtakit_library(tflite PARTS file operators PUBLIC vtakit::source)
target_include_directories(vtakit_tflite SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
# Without its locale, all of FlatBuffers that is used here is in the headers.
target_compile_definitions(vtakit_tflite PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
