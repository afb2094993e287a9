#include "compiler/pipeline/open_model.h"

#include "compiler/frontend/oneflow/saved_graph.h"

namespace vtakit {

OnnxModel open_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return oneflow::read_saved_graph(path);
  if (path.filename() == oneflow::kGraphFile) return oneflow::read_saved_graph(absolute(path).parent_path());
  return OnnxModel(path);
}

}  // namespace vtakit
