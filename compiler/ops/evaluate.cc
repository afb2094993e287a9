#include "compiler/ops/evaluate.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/ops/operators.h"
#include "compiler/ops/registry.h"

namespace vtakit::ops {
namespace {

using Tensors = std::vector<Tensor>;

// Folding may make this many elements out of nothing, and spend this many multiply-adds. Past that, compiled
// code is quicker than the interpreter, and the module stays small.
constexpr int64_t kMaxFoldedGrowth = 1 << 16;
constexpr int64_t kMaxFoldedMultiplyAdds = 1 << 22;
// Attributes alone, such as a window's size, can ask for any amount of other work.
constexpr double kMaxFoldedSteps = 1 << 24;
constexpr double kMoreStepsPerElement = 64;
// This many steps take as much of a graph's budget as one element.
constexpr double kStepsPerElement = 4;
// Shapes, axes and tables fold even where a graph has no budget left.
constexpr int64_t kAlwaysFoldedElements = 256;

void append_dynamic_sizes(const TensorType& type, const Tensor& tensor, Ints& sizes) {
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    if (type.shape[axis] == kDynamic) sizes.push_back(tensor.shape()[axis]);
  }
}

Tensor stack_rows(const TensorType& row_type, const Tensors& rows) {
  Shape shape = rows.empty() ? row_type.shape : rows[0].shape();
  std::ranges::replace(shape, kDynamic, 0);
  shape.insert(shape.begin(), std::ssize(rows));
  Tensor stack(row_type.dtype, shape);
  auto end = stack.bytes().begin();
  for (const Tensor& row : rows) {
    require(row.shape() == rows[0].shape(), "a scan output changes shape between iterations");
    end = std::ranges::copy(row.bytes(), end).out;
  }
  return stack;
}

Tensors evaluate_loop(const Node& node, Tensors state) {
  const Graph& body = node.subgraphs[0];
  const auto carried = static_cast<int64_t>(carried_count(node));
  std::vector<Tensors> rows(node.outputs.size() - carried);
  const int64_t trips = state[0].as_int(0);
  for (int64_t iteration = 0; iteration < trips && state[1].as_int(0) != 0; ++iteration) {
    state[0] = Tensor::of<int64_t>({}, {iteration});
    const Tensors results = evaluate(body, state);
    std::copy_n(results.begin(), 1 + carried, state.begin() + 1);
    for (size_t k = 0; k < rows.size(); ++k) rows[k].push_back(results[1 + carried + k]);
  }
  Tensors outputs(state.begin() + 2, state.begin() + 2 + carried);
  for (size_t k = 0; k < rows.size(); ++k)
    outputs.push_back(stack_rows(body.type(body.outputs[1 + carried + k]), rows[k]));
  return outputs;
}

// `inputs` skips those that the node leaves out.
Tensors run_kernel(const Graph& graph, const Node& node, const kernel::Kernel& code, const Tensors& inputs) {
  Ints sizes;
  auto input = inputs.begin();
  for (const ValueId id : node.inputs) {
    if (id != kNoValue) append_dynamic_sizes(graph.type(id), *input++, sizes);
  }
  if (const auto shape_function = make_shape_function(graph, node)) {
    const Tensor output_sizes = kernel::interpret(*shape_function, inputs, sizes)[0];
    std::ranges::copy(output_sizes.values<int64_t>(), std::back_inserter(sizes));
  }
  return kernel::interpret(code, inputs, sizes);
}

Tensors evaluate_node(const Graph& graph, const Node& node, const Tensors& inputs) {
  if (node.op == "Loop") return evaluate_loop(node, inputs);
  if (node.op == "If") {
    return evaluate(node.subgraphs[inputs[0].as_int(0) != 0 ? 0 : 1], {inputs.begin() + 1, inputs.end()});
  }
  if (is_view(node) && graph.type(node.outputs[0]).is_static() && !make_shape_function(graph, node)) {
    return {inputs[0].reshaped(graph.type(node.outputs[0]).shape)};
  }
  return run_kernel(graph, node, make_kernel(graph, node), inputs);
}

void make_constant(Value& value, Tensor tensor) {
  value.type = {tensor.dtype(), tensor.shape()};
  value.constant = std::move(tensor);
}

// How often a statement's bodies may run. A loop over a size that the shape function gives counts once.
double most_trips(const kernel::Stmt& stmt) {
  if (std::holds_alternative<kernel::While>(stmt)) return INFINITY;
  const auto* loop = std::get_if<kernel::Loop>(&stmt);
  if (loop == nullptr || !(loop->extent.is_constant() || loop->extent->reads_memory)) return 1;
  return static_cast<double>(loop->extent->bounds.max);
}

// The statements that `body` may run.
double steps_in(const kernel::Body& body) {
  double steps = 0;
  for (const kernel::Stmt& stmt : body) {
    double each = 0;
    for (const kernel::Body* inner : bodies_of(stmt)) each += steps_in(*inner);
    if (const double trips = most_trips(stmt); trips > 0) steps += std::max(each, 1.0) * trips;
  }
  return steps;
}

int64_t elements_of(const Tensors& tensors) {
  int64_t elements = 0;
  for (const Tensor& tensor : tensors) elements += tensor.count();
  return elements;
}

std::optional<Tensors> evaluate_if_cheap(Graph& graph, const Node& node, const Tensors& inputs) {
  if (is_view(node)) return evaluate_node(graph, node, inputs);
  const int64_t elements = elements_of(inputs);
  int64_t written = 0;
  for (const ValueId id : node.outputs) {
    if (graph.type(id).is_static()) written += element_count(graph.type(id).shape);
  }
  const int64_t budget = std::max(graph.folding_budget, kAlwaysFoldedElements);
  if (written > budget || written - elements > kMaxFoldedGrowth ||
      multiply_adds(graph, node) > kMaxFoldedMultiplyAdds)
    return std::nullopt;
  const kernel::Kernel code = make_kernel(graph, node);
  const auto shape_function = make_shape_function(graph, node);
  const double steps = steps_in(code.body) + (shape_function ? steps_in(shape_function->body) : 0);
  if (steps > kMaxFoldedSteps + kMoreStepsPerElement * static_cast<double>(elements) ||
      steps > kStepsPerElement * static_cast<double>(budget))
    return std::nullopt;
  Tensors outputs = run_kernel(graph, node, code, inputs);
  graph.folding_budget -= std::max(elements_of(outputs), static_cast<int64_t>(steps / kStepsPerElement));
  return outputs;
}

// Shape and Size read nothing but their input's sizes, so a kernel with no input gives their result.
bool try_fold_sizes(Graph& graph, const Node& node) {
  kernel::Kernel sizes_only = make_kernel(graph, node);
  if (!sizes_only.sizes.empty()) return false;
  sizes_only.inputs.clear();
  make_constant(graph.values[node.outputs[0]], kernel::interpret(sizes_only, {})[0]);
  return true;
}

}  // namespace

Tensors evaluate(const Graph& graph, const Tensors& inputs) {
  require(inputs.size() == graph.inputs.size(), "the graph takes {} inputs, not {}", graph.inputs.size(),
          inputs.size());
  Tensors values(graph.values.size());
  const auto read = [&](const std::vector<ValueId>& ids) {
    Tensors tensors;
    for (const ValueId id : ids) {
      if (id != kNoValue) tensors.push_back(graph.values[id].constant.value_or(values[id]));
    }
    return tensors;
  };
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  for (const Node& node : graph.nodes) {
    const Tensors outputs =
        with_context(describe(node), [&] { return evaluate_node(graph, node, read(node.inputs)); });
    for (size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = outputs[i];
  }
  return read(graph.outputs);
}

bool try_fold(Graph& graph, const Node& node, Folding folding) {
  if (node.op == "Shape" || node.op == "Size") return try_fold_sizes(graph, node);
  if (node.op == "DequantizeLinear" && folding == Folding::kKeepDequantize) return false;
  // A loop need not end, and a launch has no definition here.
  if (!node.subgraphs.empty() || find_operator(node.op) == nullptr) return false;
  Tensors inputs;
  for (const ValueId id : node.inputs) {
    if (id == kNoValue) continue;
    if (graph.constant(id) == nullptr) return false;
    inputs.push_back(*graph.constant(id));
  }
  const std::optional<Tensors> outputs = evaluate_if_cheap(graph, node, inputs);
  if (!outputs) return false;
  for (size_t i = 0; i < outputs->size(); ++i) make_constant(graph.values[node.outputs[i]], (*outputs)[i]);
  return true;
}

}  // namespace vtakit::ops
