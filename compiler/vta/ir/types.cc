#include "compiler/vta/ir/types.h"

#include <fmt/core.h>

namespace vtakit::accel {

Range Affine::operator()(const Range& range) const {
  if (scale == 0) return {};
  const double a = (*this)(range.min);
  const double b = (*this)(range.max);
  return {std::min(a, b), std::max(a, b)};
}

Range representable(const Quantization& quantization, IntType type) {
  const double a = static_cast<double>(type.min() - quantization.zero_point) * quantization.scale;
  const double b = static_cast<double>(type.max() - quantization.zero_point) * quantization.scale;
  return {std::min(a, b), std::max(a, b)};
}

std::string to_string(IntType type) { return fmt::format("{}{}", type.is_signed ? 'i' : 'u', type.bits); }

std::string to_string(const Quantization& quantization) {
  return fmt::format("scale {:.4g}, zero {}", quantization.scale, quantization.zero_point);
}

std::string to_string(const Operand& operand) {
  return fmt::format("%{} ({})", operand.id, to_string(operand.quantization));
}

}  // namespace vtakit::accel
