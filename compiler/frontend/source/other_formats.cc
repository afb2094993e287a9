#include "compiler/frontend/source/other_formats.h"

#include "support/error.h"
#include "support/formats/failed_download.h"

namespace vtakit::importer {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view advice;
};

constexpr std::string_view kPyTorch =
    "this is a PyTorch checkpoint or another archive: unpack it, or export the model with torch.onnx.export";

constexpr Signature kSignatures[] = {
    {4, "ORTM", "this is ONNX Runtime's own .ort format: use the ONNX file that it was made from"},
    {0, "PK\x03\x04", kPyTorch},
    {0, "\x80\x02", kPyTorch},
    {0, "\x80\x03", kPyTorch},
    {0, "\x80\x04", kPyTorch},
    {0, "\x80\x05", kPyTorch},
    {0, "\x89HDF", "this is an HDF5 file, such as Keras saves: convert it to ONNX, for example with tf2onnx"},
    {0, "\x93NUMPY", "this is a NumPy array, not ONNX"},
    {0, "\x1f\x8b", "this is a gzip archive: unpack it"},
    {257, "ustar", "this is a tar archive: unpack it"},
    {0, "GGUF", "this is a GGUF file: export the model to ONNX"},
    {5, "\0\0\0{"sv,
     "this is a safetensors file, which holds weights and no graph: export the model to ONNX"},
};

}  // namespace

void refuse_other_formats(std::string_view content) {
  refuse_failed_download(content);
  for (const auto& [offset, magic, advice] : kSignatures) {
    require(content.size() < offset || !content.substr(offset).starts_with(magic), "{}", advice);
  }
}

}  // namespace vtakit::importer
