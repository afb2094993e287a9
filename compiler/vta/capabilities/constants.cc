#include "compiler/vta/capabilities/constants.h"

#include <algorithm>
#include <cmath>

#include "compiler/vta/ir/refusal.h"

namespace vtakit::placement {

const accel::Quantization& Weights::quantization_at(int64_t index) const {
  if (!axis) return quantization.front();
  const int64_t stride = element_count(std::span(stored.shape()).subspan(*axis + 1));
  return quantization[index / stride % std::ssize(quantization)];
}

bool Constants::contains(ValueId id) const {
  return graph_.constant(id) != nullptr || dequantization_of(id) != nullptr;
}

RealConstant Constants::reals(ValueId id) const {
  refuse_unless(contains(id), "one of its parameters is known only at run time");
  const Node* conversion = dequantization_of(id);
  const Weights source = conversion != nullptr
                             ? with_quantization(*conversion, *graph_.constant(conversion->inputs[0]))
                             : Weights{*graph_.constant(id), {accel::Quantization{}}, std::nullopt};
  const int offset = conversion != nullptr ? storage_offset(source.stored.dtype()) : 0;
  RealConstant result{source.stored.shape(), std::vector<double>(source.stored.count())};
  for (int64_t i = 0; i < source.stored.count(); ++i) {
    const accel::Quantization& quantization = source.quantization_at(i);
    result.values[i] = quantization.scale * (source.stored.as_double(i) - offset - quantization.zero_point);
    refuse_unless(!std::isnan(result.values[i]), "one of its parameters is not a number");
  }
  return result;
}

double Constants::scalar(ValueId id) const {
  const RealConstant constant = reals(id);
  refuse_unless(!constant.values.empty() &&
                    std::ranges::count(constant.values, constant.values[0]) == std::ssize(constant.values),
                "its parameter differs from one element to the next");
  return constant.values[0];
}

Ints Constants::ints(ValueId id) const {
  // "To the end" is often written as the largest integer, which no longer fits once it has been a double.
  Ints integers;
  for (const double value : reals(id).values)
    integers.push_back(static_cast<int64_t>(std::clamp(value, -0x1p62, 0x1p62)));
  return integers;
}

Weights Constants::weights(ValueId id) const {
  const Node* conversion = dequantization_of(id);
  if (conversion == nullptr) {
    refuse_unless(contains(id), "its weights are known only at run time");
    refuse("its weights are {}, not quantised to 8 bits", name_of(graph_.type(id).dtype));
  }
  const Tensor& stored = *graph_.constant(conversion->inputs[0]);
  refuse_unless(is_8_bit(stored.dtype()), "its weights are {}, not 8 bits wide", name_of(stored.dtype()));
  refuse_unless(stored.count() > 0, "it has no weights");
  return with_quantization(*conversion, stored);
}

accel::Quantize Constants::rounding(const Node& conversion) const {
  const bool quantizes = conversion.op == "QuantizeLinear";
  const DType stored = graph_.type(quantizes ? conversion.outputs[0] : conversion.inputs[0]).dtype;
  const DType real = graph_.type(quantizes ? conversion.inputs[0] : conversion.outputs[0]).dtype;
  refuse_unless(is_device_integer(stored) && real == DType::kFloat32,
                "{} converts between {} and {}, not between 8 or 16 bits and float32", describe(conversion),
                name_of(stored), name_of(real));
  const Weights parameters = with_quantization(conversion, {});
  refuse_unless(!parameters.axis, "{} gives an activation more than one scale or zero point",
                describe(conversion));
  const accel::Quantization result = parameters.quantization.front();
  refuse_unless(result.scale > 0, "{} has the scale {}, which is not positive", describe(conversion),
                result.scale);
  return {result, device_type(stored)};
}

const Node* Constants::dequantization_of(ValueId id) const {
  if (uses_.producer(id) == Uses::kNoNode) return nullptr;
  const Node& node = graph_.nodes[uses_.producer(id)];
  return node.op == "DequantizeLinear" && graph_.constant(node.inputs[0]) != nullptr ? &node : nullptr;
}

Weights Constants::with_quantization(const Node& conversion, Tensor stored) const {
  const Tensor* scales = graph_.constant(conversion.inputs[1]);
  const Tensor* zero_points = graph_.constant(conversion.inputs[2]);
  refuse_unless(scales != nullptr && zero_points != nullptr,
                "the scale or zero point of {} is known only at run time", describe(conversion));
  refuse_unless(conversion.attributes.integer("block_size", 0) == 0 && scales->count() > 0,
                "{} has a scale for each block", describe(conversion));

  Weights result{.stored = std::move(stored)};
  for (int64_t i = 0; i < scales->count(); ++i) {
    const double scale = scales->as_double(i);
    refuse_unless(std::isfinite(scale), "{} has the scale {}", describe(conversion), scale);
    const int64_t zero_point = zero_points->as_int(i % zero_points->count());
    result.quantization.push_back(
        {scale, static_cast<int>(zero_point - storage_offset(zero_points->dtype()))});
  }
  const auto differs = [&](const accel::Quantization& other) {
    return other.scale != result.quantization[0].scale ||
           other.zero_point != result.quantization[0].zero_point;
  };
  if (std::ranges::any_of(result.quantization, differs)) result.axis = conversion.attributes.integer("axis");
  return result;
}

}  // namespace vtakit::placement
