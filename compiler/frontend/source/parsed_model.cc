#include "compiler/frontend/source/parsed_model.h"

#include <algorithm>

#include "compiler/frontend/source/scope.h"
#include "support/text.h"

namespace vtakit {

struct ParsedModel::Parsed {
  std::string path;
  importer::SourceModel model;
};

namespace {

using importer::SourceInput;
using Symbols = std::map<std::string, int64_t>;

// An input larger than this is data, whatever is computed from it.
constexpr int64_t kMaxBoundElements = 64;

// From the file to the module, a weight is transposed, scaled, padded and packed a few times over.
constexpr int64_t kFoldsOfEachConstant = 32;
constexpr int64_t kFreeFoldedElements = 1 << 23;

std::string declared_shape(const SourceInput& input) {
  Texts sizes;
  for (size_t axis = 0; axis < input.symbols.size(); ++axis) {
    const int64_t size = (*input.shape)[axis];
    sizes.push_back(size != kDynamic              ? std::to_string(size)
                    : input.symbols[axis].empty() ? "?"
                                                  : input.symbols[axis]);
  }
  return "[" + join(sizes, ", ") + "]";
}

// Checks the given shapes against the model's, and returns the symbolic sizes that they settle.
Symbols settle_symbols(const std::vector<SourceInput>& inputs, const std::map<std::string, Shape>& shapes) {
  Symbols symbols;
  for (const auto& [name, shape] : shapes) {
    const auto input = std::ranges::find(inputs, name, &SourceInput::name);
    if (input == inputs.end()) {
      Texts names;
      for (const SourceInput& other : inputs) names.push_back("'" + other.name + "'");
      fail("a shape is given for '{}', but the model's inputs are: {}", name, join(names, ", "));
    }
    if (!input->shape) continue;
    const auto agrees = [](int64_t declared, int64_t given) {
      return declared == kDynamic || declared == given;
    };
    require(std::ranges::equal(*input->shape, shape, agrees),
            "input '{}' has shape {}, which {} does not fit", name, declared_shape(*input),
            format_shape(shape));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!input->symbols[axis].empty()) symbols.emplace(input->symbols[axis], shape[axis]);
    }
  }
  return symbols;
}

Shape shape_of(const SourceInput& input, const ImportOptions& options, const Symbols& symbols) {
  if (options.shapes.contains(input.name)) return options.shapes.at(input.name);
  require(input.shape.has_value(), "input '{0}' has no shape: give it one with --shape {0}=...", input.name);
  Shape shape = *input.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    const auto settled = symbols.find(input.symbols[axis]);
    require(settled != symbols.end() || axis == 0,
            "input '{0}' has the symbolic shape {1}: give its sizes with --shape {0}=AxBx...", input.name,
            declared_shape(input));
    shape[axis] = settled != symbols.end() ? settled->second : 1;
  }
  return shape;
}

// The value to compile in for this input, if there is one.
const Tensor* bound_value(const Value& input, const ImportOptions& options) {
  const auto given = options.values.find(input.name);
  if (given == options.values.end()) return nullptr;
  const Tensor& value = given->second;
  const bool is_short_list = value.rank() <= 1 && value.count() <= kMaxBoundElements;
  return is_short_list && input.type == TensorType{value.dtype(), value.shape()} ? &value : nullptr;
}

Graph import_model(const importer::SourceModel& model, const ImportOptions& options) {
  Graph graph;
  importer::ImportState state{model, kFreeFoldedElements + kFoldsOfEachConstant * model.constant_elements};
  importer::Scope scope(state, graph);
  const Symbols symbols = settle_symbols(model.graph.inputs, options.shapes);
  const std::set<std::string> shaping = importer::shaping_inputs(model);
  for (const SourceInput& input : model.graph.inputs) {
    const Shape shape = shape_of(input, options, symbols);
    if (std::ranges::count(shape, kDynamic) == 0)
      with_context("input '" + input.name + "'", [&] { element_count(shape); });
    const ValueId id = graph.add_input(input.name, {*input.dtype, shape});
    const Tensor* value = shaping.contains(input.name) ? bound_value(graph.values[id], options) : nullptr;
    scope.bind(input.name, value != nullptr ? graph.add_constant(*value, input.name) : id);
  }
  graph.outputs = scope.import(model.graph);
  graph.output_names = model.graph.outputs;
  for (size_t k = 0; k < graph.outputs.size(); ++k) {
    require(graph.type(graph.outputs[k]).dtype != DType::kBfloat16,
            "output '{}' is bfloat16, which a .npy file cannot hold: end the model with a Cast to float",
            graph.output_names[k]);
  }
  verify(graph);
  return graph;
}

}  // namespace

ParsedModel::ParsedModel(std::string name, importer::SourceModel source)
    : parsed_(std::make_shared<Parsed>(Parsed{std::move(name), std::move(source)})) {
  with_context(parsed_->path, [&] {
    const importer::SourceModel& model = parsed_->model;
    importer::require_supported(model);
    require(!model.graph.outputs.empty(), "the model has no outputs");
    for (const SourceInput& input : model.graph.inputs) {
      require(input.dtype.has_value(), "input '{}' has no element type", input.name);
    }
  });
}

const std::string& ParsedModel::name() const { return parsed_->path; }

const importer::SourceModel& ParsedModel::source() const { return parsed_->model; }

std::vector<std::filesystem::path> ParsedModel::files() const {
  return {parsed_->model.files.begin(), parsed_->model.files.end()};
}

std::vector<Value> ParsedModel::inputs() const {
  std::vector<Value> values;
  for (const SourceInput& input : parsed_->model.graph.inputs) {
    values.push_back({input.name, {*input.dtype, input.shape.value_or(Shape{kDynamic})}});
  }
  return values;
}

bool ParsedModel::declares_shape(size_t input) const {
  return parsed_->model.graph.inputs[input].shape.has_value();
}

Graph ParsedModel::import(const ImportOptions& options) const {
  return with_context(parsed_->path, [&] { return import_model(parsed_->model, options); });
}

}  // namespace vtakit
