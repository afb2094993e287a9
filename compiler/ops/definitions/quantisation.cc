// Between floats and the integers that stand for them.
#include <cmath>

#include "compiler/ops/definitions/reduction.h"

namespace vtakit::ops {
namespace {

// Inputs 1 and 2: a scale and a zero point for the whole tensor, for each slice of an axis, or for each
// block.
class Parameters {
 public:
  Parameters(Definition& op, const Buffer& x)
      : op_(op), scale_(op.input(1, kFloats)), block_(op.attributes().integer("block_size", 0)) {
    require(block_ >= 0 && block_ < kMaxTensorElements, "'block_size' is {}, which is out of range", block_);
    if (block_ > 0 || !product(scale_.dims()).is(1)) {
      axis_ = axis_in(x.rank(), op.attributes().integer("axis", 1));
      const Expr& size = x.dim(*axis_);
      op.expect_dims(scale_,
                     block_ == 0 ? Exprs{size} : with(x.dims(), *axis_, ceil_div(size, Expr(block_))));
    }
    if (!op.has(2)) return;
    zero_point_ = op.input(2, kIntegers);
    if (!product(zero_point_.dims()).is(1)) op.expect_dims(zero_point_, scale_.dims());
  }

  Expr scale(Index i) const { return read(scale_, i); }
  Expr zero_point(Index i) const { return zero_point_.defined() ? read(zero_point_, i) : 0; }

  // A constant scale that is not a finite number, or is zero, is a damaged model. Only some channels of what
  // is dequantised may have a scale of zero, as pruned ones do.
  void check_constant_scales(bool divides) const {
    const Tensor* scales = op_.constant(1);
    int64_t zeros = 0;
    for (int64_t k = 0; scales != nullptr && k < scales->count(); ++k) {
      const double scale = scales->as_double(k);
      require(std::isfinite(scale) && (scale != 0 || (!divides && ++zeros < scales->count())),
              "its scale is {}, and must be a finite number other than 0: quantise the model again", scale);
    }
  }

 private:
  Expr read(const Buffer& buffer, Index i) const {
    if (product(buffer.dims()).is(1)) return buffer.flat(0);
    return block_ == 0 ? buffer(i[*axis_]) : buffer(with(i, *axis_, i[*axis_] / block_));
  }

  const Definition& op_;
  Buffer scale_;
  Buffer zero_point_;
  int64_t block_;
  std::optional<int64_t> axis_;
};

// Rounds `steps` to the nearest integer, ties to even, adds the zero point and saturates.
Expr quantised(DType type, const Expr& steps, const Expr& zero_point) {
  const auto real = [&](const Expr& value) { return cast(steps.dtype(), value); };
  return cast(
      type, clamp(round(steps) + real(zero_point), real(kernel::lowest(type)), real(kernel::highest(type))));
}

DType output_type(const Definition& op, DType fallback) {
  const int64_t asked = op.attributes().integer("output_dtype", 0);
  return asked == 0 ? fallback : dtype_named(asked);
}

void quantize_linear(Definition& op) {
  const Buffer x = op.input(0, kNumbers);
  const Parameters parameters(op, x);
  parameters.check_constant_scales(true);
  const DType type = op.has(2) ? op.input(2).dtype() : output_type(op, DType::kUint8);
  require(kIntegers.contains(type), "it cannot quantise to {}", name_of(type));
  const int64_t precision = op.attributes().integer("precision", 0);
  const DType quotient = precision == 0 ? op.input(1).dtype() : dtype_named(precision);
  require(is_float(quotient), "'precision' is {}, and must be a float", name_of(quotient));
  op.result(type, x.dims(), [&](Index i) {
    return quantised(type, cast(quotient, x(i) / parameters.scale(i)), parameters.zero_point(i));
  });
}

void dequantize_linear(Definition& op) {
  const Buffer x = op.input(0, kIntegers);
  const Parameters parameters(op, x);
  parameters.check_constant_scales(false);
  if (op.has(2)) op.input_like(2, x);
  op.result(output_type(op, op.input(1).dtype()), x.dims(), [&](Index i) {
    const Expr steps = cast(DType::kInt32, x(i)) - cast(DType::kInt32, parameters.zero_point(i));
    return cast(DType::kFloat32, steps) * parameters.scale(i);
  });
}

void dynamic_quantize_linear(Definition& op) {
  const Buffer x = op.input(0, kFloats);
  const Buffer y = op.output(DType::kUint8, x.dims());
  const Buffer scale = op.output(DType::kFloat32, {});
  const Buffer zero_point = op.output(DType::kUint8, {});
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  const Reduction over(b, x.dims(), axes_from(0, x.rank()));
  const Buffer low = b.compute("low", {}, [&](Index at) { return min(over.min(at, x), 0); });
  const Buffer range = b.compute("range", {}, [&](Index at) { return max(over.max(at, x), 0) - low(); });
  b.define(scale, [&](Index) { return select(range() == 0, 1, range() / 255); });
  b.define(zero_point, [&](Index) { return quantised(DType::kUint8, -low() / scale(), 0); });
  b.define(y, [&](Index i) { return quantised(DType::kUint8, x(i) / scale(), zero_point()); });
}

}  // namespace

Operators quantisation_operators() {
  return {
      {"DequantizeLinear", 3, "axis block_size output_dtype", dequantize_linear},
      {"DynamicQuantizeLinear", 1, "", dynamic_quantize_linear},
      {"QuantizeLinear", 3, "axis block_size output_dtype precision saturate", quantize_linear},
  };
}

}  // namespace vtakit::ops
