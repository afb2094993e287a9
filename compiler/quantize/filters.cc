#include "compiler/quantize/filters.h"

#include <span>

namespace vtakit::quantize {

std::optional<Filters> filters_of(const Graph& graph, const Node& node) {
  const Tensor* weights = is_product(node) ? graph.constant(node.inputs[1]) : nullptr;
  if (weights == nullptr || weights->dtype() != DType::kFloat32 || weights->count() == 0 ||
      (node.op == "MatMul" && weights->rank() != 2)) {
    return std::nullopt;
  }
  const Shape& shape = weights->shape();
  const int64_t groups = node.attributes.integer("group", 1);
  const int64_t rows = shape[0] / groups;
  const bool outputs_first = node.op == "Conv" || node.attributes.flag("transB");
  return Filters{.groups = groups,
                 .outputs = outputs_first ? rows : shape[1],
                 .inputs = outputs_first ? shape[1] : rows,
                 .taps = element_count(std::span(shape).subspan(2)),
                 .outputs_first = outputs_first};
}

int64_t summed_axis(const Graph& graph, const Node& product) {
  if (product.op == "MatMul") return graph.type(product.inputs[0]).rank() - 1;
  return product.attributes.flag("transA") ? 0 : 1;
}

int64_t channel_axis(const Graph& graph, const Node& product) {
  return product.op == "MatMul" ? graph.type(product.outputs[0]).rank() - 1 : 1;
}

bool runs_along(const Tensor& constant, const Shape& shape, int64_t axis) {
  const int64_t own_axis = axis - (std::ssize(shape) - constant.rank());
  return own_axis >= 0 && own_axis < constant.rank() && constant.count() == shape[axis] &&
         constant.shape()[own_axis] == shape[axis];
}

}  // namespace vtakit::quantize
