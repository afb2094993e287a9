#include "compiler/pipeline/open_model.h"

#include "compiler/frontend/oneflow/saved_graph.h"
#include "support/byte_reader.h"
#include "support/files.h"

namespace vtakit {

OnnxModel open_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return oneflow::read_saved_graph(path);
  if (path.filename() == oneflow::kGraphFile) return oneflow::read_saved_graph(absolute(path).parent_path());
  return OnnxModel(path);
}

std::vector<std::filesystem::path> model_files(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) return {};
  // ONNX names each external file under this key, so most models need not be parsed.
  const bool stands_alone = std::filesystem::is_regular_file(path, ignored) &&
                            path.filename() != oneflow::kGraphFile &&
                            as_text(read_file(path)).find("location") == std::string_view::npos;
  return stands_alone ? std::vector{path} : open_model(path).files();
}

}  // namespace vtakit
