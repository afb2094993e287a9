#include "compiler/vta/partition/cores.h"

#include <algorithm>

namespace vtakit::placement {

bool is_identity(const accel::Layer& layer) {
  return std::holds_alternative<accel::Concat>(layer.core) && layer.inputs.size() == 1;
}

accel::Conv identity_conv(int64_t channels) {
  // A large weight makes the sum's unit fine enough to hold a bias.
  constexpr int8_t kWeight = 64;
  return {.groups = channels,
          .weights = accel::SharedWeights(std::vector<int8_t>(channels, kWeight)),
          .weight_quantization = std::vector<accel::Quantization>(channels, {1.0 / kWeight, 0}),
          .bias = std::vector<double>(channels)};
}

void append_scale(accel::Layer& layer, std::vector<accel::Affine> maps) {
  const double factor = maps.front().scale;
  const bool is_gain = factor > 0 && std::ranges::count(maps, accel::Affine{factor, 0}) == std::ssize(maps);
  if (is_gain && factor == 1) return;
  if (!is_gain && layer.stages.empty() && is_identity(layer)) layer.core = identity_conv(std::ssize(maps));

  auto* conv = std::get_if<accel::Conv>(&layer.core);
  if (!layer.stages.empty() || works_on_rows(layer.core) || (conv == nullptr && !is_gain)) {
    layer.stages.emplace_back(accel::Scale{std::move(maps)});
  } else if (conv != nullptr) {
    for (size_t channel = 0; channel < maps.size(); ++channel) {
      conv->weight_quantization[channel].scale *= maps[channel].scale;
      conv->bias[channel] = maps[channel](conv->bias[channel]);
    }
  } else {
    for (accel::Operand& input : layer.inputs) input.quantization.scale *= factor;
  }
}

}  // namespace vtakit::placement
