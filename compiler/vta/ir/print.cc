#include "compiler/vta/ir/print.h"

#include <fmt/core.h>

#include <set>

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

std::string core_text(const GatheredMatMul& product) {
  return fmt::format("matmul by {}{}", to_string(product.matrix), product.transposed ? ", transposed" : "");
}

std::string core_text(const Resample& resample) {
  const Extent steps{resample.rows.denominator, resample.columns.denominator};
  return steps == Extent{} ? "resample"
                           : fmt::format("resample linearly, in {} parts of a pixel", pair_text(steps));
}

std::string core_text(const Pool& pool) {
  return fmt::format("{}_pool {}{}", pool.kind == Pool::Kind::kMax ? "max" : "average",
                     window_text(pool.window), pool.count_padding ? ", counting padding" : "");
}

std::string core_text(const Concat& /*concat*/) { return "copy"; }
std::string core_text(const Upsample& upsample) { return "upsample " + pair_text(upsample.factor); }

std::string core_text(const Softmax& softmax) {
  return softmax.mask ? "softmax, with the mask " + to_string(softmax.mask->values) : "softmax";
}

std::string core_text(const Normalize& norm) {
  return fmt::format("{}_norm, epsilon {:.4g}", norm.centred ? "layer" : "rms", norm.epsilon);
}

std::string declaration(const Network& network, ActivationId id) {
  const Activation& it = network.activations.at(id);
  return fmt::format("%{}: {}[{}x{}x{}]", id, to_string(it.type), it.images, pair_text(it.size), it.channels);
}

std::string offset_text(Offset offset) { return fmt::format("({}, {})", offset.pixels, offset.channels); }

// It has a step for each axis that is longer than one.
std::string part_text(const Activation& it) {
  const Part& part = it.part.value();
  std::string text = fmt::format("part of %{} from {}", part.whole, offset_text(part.first));
  if (it.images > 1) text += ", image step " + offset_text(part.image);
  if (it.size.y > 1) text += ", row step " + offset_text(part.row);
  if (it.size.x > 1) text += ", column step " + offset_text(part.column);
  return text;
}

// Declares what neither the host nor a layer writes under its own number, ahead of its first use.
std::string introduction(const Network& network, ActivationId id, std::set<ActivationId>& known) {
  if (!known.insert(id).second) return "";
  const Activation& it = network.activations.at(id);
  const std::string text = it.part ? introduction(network, it.part->whole, known) : "";
  return fmt::format("{}  {} = {}\n", text, declaration(network, id),
                     it.part                          ? part_text(it)
                     : network.constants.contains(id) ? "constant"
                                                      : "written in parts");
}

std::string layer_text(const Network& network, const Layer& layer) {
  std::string text = fmt::format("  {} = layer {}\n", declaration(network, layer.output), layer.name);
  const Activation& output = network.activations[layer.output];
  if (output.part) text += fmt::format("    write {}\n", part_text(output));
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
    std::set<ActivationId> known(segment.inputs.begin(), segment.inputs.end());
    for (const Layer& layer : segment.layers) {
      for (const ActivationId id : activations_read(layer)) text += introduction(network, id, known);
      known.insert(layer.output);
      if (const auto& part = network.activations.at(layer.output).part)
        text += introduction(network, part->whole, known);
      text += layer_text(network, layer);
    }
    for (const ActivationId id : segment.outputs) text += fmt::format("  output %{}\n", id);
  }
  return text;
}

}  // namespace vtakit::accel
