// QONNX's quantisers, as Brevitas and QKeras export them. Each rounds and clamps in floats, as QONNX defines
// it, and then passes through QuantizeLinear and DequantizeLinear, which tell placement the grid.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/source/idioms.h"
#include "compiler/frontend/source/rewrites.h"
#include "compiler/ops/attribute_values.h"
#include "compiler/ops/integer_types.h"
#include "support/text.h"

namespace vtakit::importer {
namespace {

// The integers from `min` to `max`.
struct Levels {
  double min;
  double max;
};

int bit_width(const Call& call, int position) {
  const Tensor* given = call.build.graph().constant(call.input(position));
  require(given != nullptr && given->count() == 1, "its bit width must be one constant");
  const double bits = given->as_double(0);
  require(bits >= 1 && bits <= 64 && bits == std::floor(bits),
          "its bit width is {}, and must be a whole number from 1 to 64", bits);
  return static_cast<int>(bits);
}

Levels levels_of(int bits, bool is_signed, bool is_narrow) {
  const double count = std::ldexp(1, bits);
  const double spared = is_narrow ? 1 : 0;
  return is_signed ? Levels{-count / 2 + spared, count / 2 - 1} : Levels{0, count - 1 - spared};
}

std::string rounding_mode(const Call& call, std::string_view fallback) {
  const std::string mode = ops::choice(
      {{"rounding_mode", to_upper(call.node.attributes.text("rounding_mode", fallback))}}, "rounding_mode",
      {"ROUND", "HALF_EVEN", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"});
  return mode == "HALF_EVEN" ? "ROUND" : mode;
}

// real = (level - zero point) * scale, where both broadcast to the data.
class Quantiser {
 public:
  // Without a zero point, it is 0.
  Quantiser(const Call& call, ValueId scale, ValueId zero_point)
      : call_(call),
        build_(call.build),
        type_(call.type(0).dtype),
        scale_(parameter(scale)),
        zero_point_(zero_point == kNoValue ? real(0) : parameter(zero_point)) {
    require(is_float(type_), "its input is {}, and must be a float", name_of(type_));
    const Tensor* given = constant(scale_);
    const double one = given != nullptr && given->rank() == 0 ? given->as_double(0) : 1;
    require(std::isnormal(one), "its scale is {}, and must be a finite number other than 0", one);
  }

  ValueId real(double value) const { return build_.scalar(type_, value); }

  // In levels, not yet rounded.
  ValueId steps(ValueId x) const { return shifted(build_.add("Div", {x, scale_}), "Add"); }

  ValueId clamped(ValueId steps, Levels levels) const {
    return build_.add("Clip", {steps, real(levels.min), real(levels.max)});
  }

  // UP and DOWN count from zero, and so treat the two signs as mirror images.
  ValueId rounded(ValueId steps, const std::string& mode, Levels levels) const {
    if (mode == "ROUND") return build_.add("Round", {steps});
    if (mode == "FLOOR" || mode == "CEIL") return build_.add(mode == "FLOOR" ? "Floor" : "Ceil", {steps});
    const auto side = [&](ValueId part, double sign) {
      const double half = mode == "HALF_UP" ? 0.5 : mode == "HALF_DOWN" ? -0.5 : 0;
      const bool goes_outwards = mode == "UP" || mode == "HALF_DOWN";
      if (half != 0) part = build_.add("Add", {part, real(sign * half)});
      return build_.add(goes_outwards == (sign > 0) ? "Ceil" : "Floor", {part});
    };
    if (levels.min >= 0) return side(steps, 1);
    const ValueId above = side(build_.add("Relu", {steps}), 1);
    return build_.add("Add", {above, side(build_.add("Min", {steps, real(0)}), -1)});
  }

  // 1 from zero up, and -1 below.
  ValueId sign(ValueId steps) const {
    return build_.add("Where", {build_.add("GreaterOrEqual", {steps, real(0)}), real(1), real(-1)});
  }

  // From whole floats within `levels`.
  ValueId dequantised(ValueId whole, Levels levels) const {
    const std::optional<DType> stored = storage_for(levels);
    const bool is_weight = constant(whole) != nullptr;
    if (const std::optional<int64_t> axis = parameter_axis(whole);
        stored && axis && (is_weight || is_uniform())) {
      const ValueId integers = is_weight ? cast_to(build_, whole, *stored) : as_integers(whole, *stored);
      const ValueId sizes = build_.ints({is_uniform() ? 1 : build_.type(whole).shape[*axis]});
      const auto listed = [&](ValueId id) {
        return build_.add("Expand", {reshaped(build_, id, {-1}), sizes});
      };
      return call_.add("DequantizeLinear",
                       {integers, listed(scale_), listed(cast_to(build_, zero_point_, *stored))},
                       {{"axis", *axis}});
    }
    if (stored && !is_weight) whole = call_.add("DequantizeLinear", {as_integers(whole, *stored), real(1)});
    return build_.add("Mul", {shifted(whole, "Sub"), scale_});
  }

  // The usual case needs no nodes but ONNX's own pair, and a Clip where the levels do not fill their type. An
  // odd zero point would turn its ties, since ONNX adds it after rounding and QONNX before.
  std::optional<ValueId> as_standard_pair(ValueId x, Levels levels) const {
    const std::optional<DType> stored = storage_for(levels);
    if (!stored || !is_uniform() || constant(x) != nullptr) return std::nullopt;
    const double scale = constant(scale_)->as_double(0);
    const double zero_point = constant(zero_point_)->as_double(0);
    if (std::fmod(zero_point, 2) != 0) return std::nullopt;
    if (levels.max - levels.min + 1 < std::ldexp(1, 8 * static_cast<int>(size_of(*stored))))
      x = clamped(x, {(levels.min - zero_point) * scale, (levels.max - zero_point) * scale});
    const ValueId origin = cast_to(build_, zero_point_, *stored);
    return call_.add("DequantizeLinear", {call_.add("QuantizeLinear", {x, scale_, origin}), scale_, origin});
  }

 private:
  const Tensor* constant(ValueId id) const { return build_.graph().constant(id); }

  // A scalar, if all its elements are equal.
  ValueId parameter(ValueId given) const {
    const ValueId id = cast_to(build_, given, type_);
    const Tensor* values = constant(id);
    if (values == nullptr || values->count() == 0) return id;
    for (int64_t k = 1; k < values->count(); ++k) {
      if (values->as_double(k) != values->as_double(0)) return id;
    }
    return real(values->as_double(0));
  }

  ValueId shifted(ValueId x, const std::string& op) const {
    const Tensor* shift = constant(zero_point_);
    const bool is_zero = shift != nullptr && shift->rank() == 0 && shift->as_double(0) == 0;
    return is_zero ? x : build_.add(op, {x, zero_point_});
  }

  bool is_uniform() const {
    const Tensor* scale = constant(scale_);
    return scale != nullptr && scale->rank() == 0 && scale->as_double(0) > 0 &&
           build_.type(zero_point_).rank() == 0;
  }

  // The one axis of `x` along which the parameters vary, or 0 if they do not.
  std::optional<int64_t> parameter_axis(ValueId x) const {
    std::optional<int64_t> found;
    for (const ValueId id : {scale_, zero_point_}) {
      const Shape shape = build_.type(id).shape;
      for (int64_t k = 0; k < std::ssize(shape); ++k) {
        const int64_t axis = build_.type(x).rank() - std::ssize(shape) + k;
        if (shape[k] == 1) continue;
        if (axis < 0 || found.value_or(axis) != axis) return std::nullopt;
        found = axis;
      }
    }
    return found || is_uniform() ? std::optional(found.value_or(0)) : std::nullopt;
  }

  // The narrowest type of up to 16 bits that holds the levels and the zero points, if those are whole.
  std::optional<DType> storage_for(Levels levels) const {
    const Tensor* zero_points = constant(zero_point_);
    if (type_ != DType::kFloat32 || zero_points == nullptr) return std::nullopt;
    for (int64_t k = 0; k < zero_points->count(); ++k) {
      const double value = zero_points->as_double(k);
      if (value != std::floor(value)) return std::nullopt;
      levels = {std::min(levels.min, value), std::max(levels.max, value)};
    }
    return integer_type_for(levels.min, levels.max);
  }

  ValueId as_integers(ValueId whole, DType stored) const {
    return call_.add("QuantizeLinear", {whole, real(1), build_.scalar(stored, 0)});
  }

  const Call& call_;
  Builder& build_;
  DType type_;
  ValueId scale_;
  ValueId zero_point_;
};

constexpr Levels kBipolar{-1, 1};

ValueIds integer_quant(Call& call) {
  call.accept(4, "narrow rounding_mode signed");
  const Attributes& attributes = call.node.attributes;
  const Quantiser grid(call, call.input(1), call.input(2));
  const int bits = bit_width(call, 3);
  const bool is_signed = attributes.flag("signed", true);
  if (bits == 1 && is_signed) return {grid.dequantised(grid.sign(grid.steps(call.input(0))), kBipolar)};
  const Levels levels = levels_of(bits, is_signed, attributes.flag("narrow", true));
  const std::string mode = rounding_mode(call, "ROUND");
  if (const auto pair = mode == "ROUND" ? grid.as_standard_pair(call.input(0), levels) : std::nullopt)
    return {*pair};
  return {
      grid.dequantised(grid.rounded(grid.clamped(grid.steps(call.input(0)), levels), mode, levels), levels)};
}

ValueIds bipolar_quant(Call& call) {
  call.accept(2, "");
  const Quantiser grid(call, call.input(1), kNoValue);
  return {grid.dequantised(grid.sign(call.input(0)), kBipolar)};
}

// Drops the low bits of a tensor's levels. The first version, with five inputs, keeps the scale and does not
// clamp. The second has a scale for its result, which is the input's times a power of two.
ValueIds truncate(Call& call) {
  call.accept(6, "narrow rounding_mode signed");
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  const std::string mode = rounding_mode(call, "FLOOR");
  const Quantiser fine(call, call.input(1), call.input(2));
  const ValueId whole = build.add("Round", {fine.steps(call.input(0))});
  if (!call.has(5)) {
    const int bits = bit_width(call, 4);
    // The input may be signed or not, and rounding up may carry.
    const Levels levels{-std::ldexp(1, bits - 1), std::ldexp(1, bits)};
    const ValueId coarse = times(build, whole, std::ldexp(1, bits - bit_width(call, 3)));
    return {fine.dequantised(fine.rounded(coarse, mode, levels), levels)};
  }
  const auto widened = [&](int position) { return cast_to(build, call.input(position), DType::kFloat64); };
  const ValueId two = build.scalar(DType::kFloat64, 2);
  const ValueId shift = build.add(
      "Div", {build.add("Log", {build.add("Div", {widened(4), widened(1)})}), build.add("Log", {two})});
  const ValueId ratio = build.add("Pow", {two, build.add("Round", {shift})});
  const Quantiser coarse(call, call.input(4), build.add("Div", {widened(2), ratio}));
  const Levels levels =
      levels_of(bit_width(call, 5), attributes.flag("signed", true), attributes.flag("narrow"));
  const ValueId steps = build.add("Div", {whole, cast_to(build, ratio, call.type(0).dtype)});
  return {coarse.dequantised(coarse.rounded(coarse.clamped(steps, levels), mode, levels), levels)};
}

constexpr std::string_view kOnItsGrid =
    "its rounding and clamp, QuantizeLinear and DequantizeLinear; in any of QONNX's domains";

constexpr Rewrite kQonnxRewrites[] = {
    {"BipolarQuant", bipolar_quant, kOnItsGrid},
    {"IntQuant", integer_quant, kOnItsGrid},
    {"Quant", integer_quant, kOnItsGrid},
    {"Trunc", truncate, kOnItsGrid},
};

}  // namespace

std::span<const Rewrite> qonnx_rewrites() { return kQonnxRewrites; }

const Rewrite* find_qonnx_rewrite(std::string_view op) {
  for (const std::string_view domain :
       {"qonnx.custom_op.general.", "finn.custom_op.general.", "onnx.brevitas.", "finn."}) {
    if (!op.starts_with(domain)) continue;
    const auto* found = std::ranges::find(kQonnxRewrites, op.substr(domain.size()), &Rewrite::name);
    if (found != std::end(kQonnxRewrites)) return found;
  }
  return nullptr;
}

}  // namespace vtakit::importer
