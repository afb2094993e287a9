#include "compiler/vta/lower/products.h"

#include "compiler/vta/lower/stencil.h"

namespace vtakit::accel {
namespace {

// Along one axis, the pairs of a position in `from` and a tap that land in `to`.
int64_t taps_that_land(const Window& window, Extent from, Extent to, int64_t Extent::* along) {
  const Axis axis{.outputs = from.*along,
                  .stride = window.stride.*along,
                  .dilation = window.dilation.*along,
                  .origin = -(window.pad_before.*along)};
  int64_t pairs = 0;
  for (int64_t tap = 0; tap < window.kernel.*along; ++tap)
    pairs += axis.outputs_in({0, to.*along}, tap).size();
  return pairs;
}

}  // namespace

int64_t count_products(const std::vector<Activation>& activations, const Layer& layer) {
  const Activation& input = activations.at(layer.inputs.at(0).id);
  const Activation& output = activations.at(layer.output);
  if (std::holds_alternative<MatMul>(layer.core) || std::holds_alternative<GatheredMatMul>(layer.core))
    return output.pixels() * output.channels * input.channels;
  const auto* conv = std::get_if<Conv>(&layer.core);
  if (conv == nullptr) return 0;

  // A convolution's window leads from outputs to inputs, and a transposed one's from inputs to outputs.
  const Extent from = conv->transposed ? input.size : output.size;
  const Extent to = conv->transposed ? output.size : input.size;
  return output.images * taps_that_land(conv->window, from, to, &Extent::y) *
         taps_that_land(conv->window, from, to, &Extent::x) * output.channels *
         (input.channels / conv->groups);
}

}  // namespace vtakit::accel
