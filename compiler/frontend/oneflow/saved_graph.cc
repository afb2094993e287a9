#include "compiler/frontend/oneflow/saved_graph.h"

#include <algorithm>
#include <cstdlib>

#include "compiler/frontend/oneflow/operators.h"
#include "compiler/frontend/source/external_files.h"
#include "support/files.h"
#include "support/text.h"

namespace vtakit::oneflow {
namespace {

namespace fs = std::filesystem;

// `meta` is a protobuf in text form: "shape { dim: 4 dim: 3 } data_type: kFloat".
Shape shape_in_meta(const std::string& meta) {
  constexpr std::string_view kKey = "dim:";
  Shape shape;
  for (size_t at = meta.find(kKey); at != std::string::npos; at = meta.find(kKey, at + 1)) {
    shape.push_back(std::strtoll(&meta[at + kKey.size()], nullptr, 10));
  }
  return shape;
}

Tensor read_variable(const fs::path& folder, const std::string& name, const TensorType& type) {
  require(name.find('/') == std::string::npos && name != "..", "the variable '{}' lies outside the folder",
          name);
  const Shape stored =
      shape_in_meta(read_text_file(importer::external_file(folder / kGraphFile, name + "/meta")));
  require(stored == type.shape, "{}/meta gives the shape {}, but the graph has {}", name,
          format_shape(stored), format_shape(type.shape));
  const fs::path file = importer::external_file(folder / kGraphFile, name + "/out");
  const int64_t size_bytes = element_count(type.shape) * size_of(type.dtype);
  std::error_code ignored;
  const uintmax_t file_bytes = fs::file_size(file, ignored);
  require(file_bytes == size_bytes, "{}/out has {} bytes, but {} takes {}", name, file_bytes, to_string(type),
          size_bytes);
  const Bytes content = read_file(file, size_bytes);
  Tensor tensor(type.dtype, type.shape);
  std::ranges::copy(content, tensor.bytes().begin());
  normalise_bools(tensor);
  return tensor;
}

bool is_computation(const Operation& operation) {
  return operation.op != "input" && operation.op != "output" && operation.op != "variable";
}

void require_supported(const std::vector<Operation>& operations) {
  std::set<std::string> lacking;
  for (const Operation& operation : operations) {
    if (is_computation(operation) && !is_supported(operation.op)) lacking.insert(operation.op);
  }
  const bool trains = lacking.contains("normalization") || lacking.contains("dropout");
  require(lacking.empty(), "these operators of OneFlow are not supported: {}{}",
          join(Texts(lacking.begin(), lacking.end()), ", "),
          trains ? "; call eval() on the model before its graph is built" : "");
}

// The file lists inputs and outputs in any order. The number that ends their names follows the user's.
std::vector<const Operation*> in_users_order(const std::vector<Operation>& operations, std::string_view op) {
  std::vector<const Operation*> ports;
  for (const Operation& operation : operations) {
    if (operation.op == op) ports.push_back(&operation);
  }
  std::ranges::stable_sort(ports, {}, [](const Operation* port) {
    const std::string name = port->attributes.text("op_name");
    return std::strtoll(&name[name.rfind('_') + 1], nullptr, 10);
  });
  return ports;
}

importer::SourceModel to_source_model(const fs::path& folder, const std::vector<Operation>& operations) {
  constexpr int64_t kMaxMadeElements = 1 << 24;
  importer::SourceModel model{.opset = kOpset};
  importer::SourceGraph& graph = model.graph;
  for (const Operation* input : in_users_order(operations, "input")) {
    const std::string name = fmt::format("input_{}", graph.inputs.size());
    graph.inputs.push_back({name, input->type.dtype, input->type.shape, Texts(input->type.rank())});
    graph.nodes.push_back({.op = "Identity", .inputs = {name}, .outputs = {input->result}});
  }
  // A variable is read once, however many lines name it.
  std::map<std::string, Tensor> variables;
  int64_t made_elements = 0;
  for (const Operation& operation : operations) {
    with_context(fmt::format("line {}, {}", operation.line, operation.op), [&] {
      if (is_computation(operation)) made_elements += translate(operation, graph);
      require(made_elements <= kMaxMadeElements,
              "the weights that stand for the graph's operators are past the limit of {}", kMaxMadeElements);
      if (operation.op != "variable") return;
      const std::string name = operation.attributes.text("op_name");
      if (!variables.contains(name)) variables[name] = read_variable(folder, name, operation.type);
      const Tensor& variable = graph.initializers[operation.result] = variables[name];
      require(operation.type == TensorType{variable.dtype(), variable.shape()},
              "the variable '{}' has two types", name);
    });
  }
  for (const Operation* output : in_users_order(operations, "output")) {
    graph.outputs.push_back(fmt::format("output_{}", graph.outputs.size()));
    graph.nodes.push_back({.op = "Identity", .inputs = output->operands, .outputs = {graph.outputs.back()}});
  }
  importer::sort_topologically(graph);
  model.files.insert(absolute(folder / kGraphFile));
  for (const auto& [name, tensor] : variables) {
    model.constant_elements += tensor.count();
    model.files.insert({absolute(folder / name / "meta"), absolute(folder / name / "out")});
  }
  return model;
}

}  // namespace

importer::SourceModel read_saved_graph(const fs::path& folder) {
  const fs::path file = folder / kGraphFile;
  std::error_code ignored;
  require(fs::exists(file, ignored),
          "{} is a folder without {}; give an ONNX file, or a folder that flow.save wrote for an nn.Graph",
          folder.string(), kGraphFile);
  const std::string text = read_text_file(file);
  return with_context(file.string(), [&] {
    const std::vector<Operation> operations = parse_operations(text);
    require_supported(operations);
    return to_source_model(folder, operations);
  });
}

}  // namespace vtakit::oneflow
