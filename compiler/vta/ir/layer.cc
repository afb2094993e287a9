#include "compiler/vta/ir/layer.h"

#include <algorithm>

namespace vtakit::accel {

Range Range::clamped(const Range& limits) const {
  const auto clamp = [&](double value) { return std::min(std::max(value, limits.min), limits.max); };
  return {clamp(min), clamp(max)};
}

Range representable(const Quantization& quantization) {
  const double a = (-128 - quantization.zero_point) * quantization.scale;
  const double b = (127 - quantization.zero_point) * quantization.scale;
  return {std::min(a, b), std::max(a, b)};
}

std::vector<ActivationId> activations_read(const Layer& layer) {
  std::vector<ActivationId> ids;
  for (const Operand& input : layer.inputs) ids.push_back(input.id);
  if (const auto* product = std::get_if<MatMul>(&layer.operation)) {
    ids.insert(ids.end(), {product->packed_matrix.id, product->corrections});
  }
  if (layer.epilogue.residual) ids.push_back(layer.epilogue.residual->id);
  return ids;
}

}  // namespace vtakit::accel
