#include "compiler/vta/ir/print.h"

#include <fmt/core.h>

namespace vtakit::accel {
namespace {

std::string pair_text(Extent extent) { return fmt::format("{}x{}", extent.y, extent.x); }

// What has its usual value is left out.
std::string window_text(const Window& window) {
  std::string text = pair_text(window.kernel);
  if (window.stride != Extent{}) text += ", stride " + pair_text(window.stride);
  if (window.dilation != Extent{}) text += ", dilation " + pair_text(window.dilation);
  if (window.pad_before != Extent{0, 0}) text += ", pad " + pair_text(window.pad_before);
  return text;
}

std::string core_text(const Conv& conv) {
  return fmt::format("{} {}{}, weights {}[{}]", conv.transposed ? "conv_transpose" : "conv",
                     window_text(conv.window), conv.groups > 1 ? fmt::format(", groups {}", conv.groups) : "",
                     to_string(conv.weights.type()), conv.weights.size());
}

std::string core_text(const MatMul& product) {
  return fmt::format("matmul by {}, corrections %{}", to_string(product.packed_matrix), product.corrections);
}

std::string core_text(const Pool& pool) {
  return fmt::format("{}_pool {}{}", pool.kind == Pool::Kind::kMax ? "max" : "average",
                     window_text(pool.window), pool.count_padding ? ", counting padding" : "");
}

std::string core_text(const Concat& /*concat*/) { return "copy"; }
std::string core_text(const Upsample& upsample) { return "upsample " + pair_text(upsample.factor); }

std::string declaration(const Network& network, ActivationId id) {
  const Activation& it = network.activations.at(id);
  return fmt::format("%{}: {}[{}x{}x{}]", id, to_string(it.type), it.images, pair_text(it.size), it.channels);
}

std::string layer_text(const Network& network, const Layer& layer) {
  std::string text = fmt::format("  {} = layer {}\n", declaration(network, layer.output), layer.name);
  for (const Operand& input : layer.inputs) text += fmt::format("    read {}\n", to_string(input));
  text += fmt::format("    {}\n", std::visit([](const auto& core) { return core_text(core); }, layer.core));
  for (const Stage& stage : layer.stages) {
    text += fmt::format("    {}\n", std::visit([](const auto& it) { return it.text(); }, stage));
  }
  return text;
}

}  // namespace

std::string to_string(const Network& network) {
  std::string text;
  for (size_t index = 0; index < network.segments.size(); ++index) {
    const Segment& segment = network.segments[index];
    text += fmt::format("launch {}\n", index);
    for (const ActivationId id : segment.inputs)
      text += fmt::format("  {} = input\n", declaration(network, id));
    for (const Layer& layer : segment.layers) text += layer_text(network, layer);
    for (const ActivationId id : segment.outputs) text += fmt::format("  output %{}\n", id);
  }
  return text;
}

}  // namespace vtakit::accel
