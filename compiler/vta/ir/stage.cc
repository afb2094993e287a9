// What each stage means, and how it prints.
#include "compiler/vta/ir/stage.h"

#include <fmt/core.h>

#include <algorithm>

namespace vtakit::accel {
namespace {

double meaning(const Scale& it, double x, const Element& at) { return it.channels[at.channel](x); }
std::string text_of(const Scale& it) {
  const Affine& first = it.channels.front();
  return std::ranges::count(it.channels, first) == std::ssize(it.channels)
             ? fmt::format("scale by {:.4g}, add {:.4g}", first.scale, first.bias)
             : "scale per channel";
}

double meaning(const Clamp& it, double x, const Element& /*at*/) { return it.range.clamp(x); }
std::string text_of(const Clamp& it) {
  return fmt::format("clamp [{:.4g}, {:.4g}]", it.range.min, it.range.max);
}

double meaning(const LeakyRelu& it, double x, const Element& /*at*/) { return x < 0 ? x * it.slope : x; }
std::string text_of(const LeakyRelu& it) { return fmt::format("leaky_relu {:.4g}", it.slope); }

double meaning(const Residual& it, double x, const Element& at) { return x + at.read(it.addend); }
std::string text_of(const Residual& it) { return "residual " + to_string(it.addend); }

double meaning(const Quantize& it, double x, const Element& /*at*/) {
  const Range stored{static_cast<double>(it.type.min()), static_cast<double>(it.type.max())};
  return stored.clamp(x / it.quantization.scale + it.quantization.zero_point);
}
std::string text_of(const Quantize& it) {
  return fmt::format("quantize {} ({})", to_string(it.type), to_string(it.quantization));
}

double meaning(const Dequantize& it, double x, const Element& /*at*/) {
  return it.quantization.scale * (x - it.quantization.zero_point);
}
std::string text_of(const Dequantize& it) {
  return fmt::format("dequantize ({})", to_string(it.quantization));
}

double meaning(const Lookup& it, double x, const Element& /*at*/) {
  return it.entries[static_cast<int64_t>(x) - it.index_type.min()];
}
std::string text_of(const Lookup& it) {
  return fmt::format("lookup {} -> {}", to_string(it.index_type), to_string(it.type));
}

}  // namespace

double evaluate(const Stage& stage, double value, const Element& element) {
  return std::visit([&](const auto& it) { return meaning(it, value, element); }, stage);
}

std::string to_string(const Stage& stage) {
  return std::visit([](const auto& it) { return text_of(it); }, stage);
}

}  // namespace vtakit::accel
