#include "compiler/vta/lower/packing.h"

#include <algorithm>
#include <map>

#include "compiler/vta/ir/planes.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

// One axis of a folded convolution.
struct Fold {
  int64_t patch;
  int64_t step;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t packed_size;
};

std::vector<Fold> folds_along(const Window& window, Extent output, int64_t Extent::* axis) {
  const int64_t kernel = window.kernel.*axis;
  const int64_t stride = window.stride.*axis;
  std::vector<Fold> folds;
  for (int64_t step = 1; step <= stride; ++step) {
    for (int64_t patch = 1; stride % step == 0 && patch <= kernel; ++patch) {
      // Each tap's patch has to start on the grid of steps.
      const int64_t taps = ceil_div(kernel, patch);
      if (taps > 1 && patch % step != 0) continue;
      const int64_t dilation = taps > 1 ? patch / step : 1;
      folds.push_back({patch, step, taps, stride / step, dilation,
                       (output.*axis - 1) * (stride / step) + (taps - 1) * dilation + 1});
    }
  }
  return folds;
}

// The default host writes a byte in about this share of the accelerator's cycle.
constexpr double kHostCyclesPerByte = 1.0 / 6;

struct Folding {
  Fold y;
  Fold x;
  int64_t steps;  // for each block of outputs
  int64_t bytes;
};

// Those that no other beats in both steps and bytes. Folding makes work for the host, so it has to save a
// quarter of the steps.
std::vector<Folding> useful_foldings(const Config& config, const Window& window, int64_t channels,
                                     Extent output, int64_t max_bytes) {
  const int64_t max_steps = window.kernel.area() * ceil_div(channels, config.block_in()) * 3 / 4;
  std::map<int64_t, Folding> smallest;  // by steps
  const std::vector<Fold> column_folds = folds_along(window, output, &Extent::x);
  for (const Fold& y : folds_along(window, output, &Extent::y)) {
    for (const Fold& x : column_folds) {
      const int64_t folded = y.patch * x.patch * channels;
      const Folding folding{y, x, y.taps * x.taps * ceil_div(folded, config.block_in()),
                            y.packed_size * x.packed_size * packed_channels(config, folded)};
      if (folding.steps > max_steps || folding.bytes > max_bytes) continue;
      Folding& best = smallest.try_emplace(folding.steps, folding).first->second;
      if (folding.bytes < best.bytes) best = folding;
    }
  }
  std::vector<Folding> useful;
  for (const auto& [steps, folding] : smallest) {
    if (useful.empty() || folding.bytes < useful.back().bytes) useful.push_back(folding);
  }
  return useful;
}

// The layer takes as long as the busiest of the array and the two directions of the bus. The host packs
// first.
double cycles_with(const Config& config, const Folding& folding, const Activation& output) {
  const int64_t steps = folding.steps * output.size.area() * ceil_div(output.channels, config.block_out());
  const int64_t bytes =
      std::max(folding.bytes, output.size.area() * packed_channels(config, output.channels));
  return static_cast<double>(std::max(steps, bytes * config.batch() / config.bus_bytes())) +
         kHostCyclesPerByte * static_cast<double>(folding.bytes * config.batch());
}

Conv fold_weights(const Conv& conv, int64_t channels, const Fold& y, const Fold& x) {
  Conv folded{.window = {{y.taps, x.taps}, {y.stride, x.stride}, {y.dilation, x.dilation}},
              .weight_quantization = conv.weight_quantization,
              .bias = conv.bias};
  const Extent kernel = conv.window.kernel;
  const int64_t per_output = y.taps * x.taps * y.patch * x.patch * channels;
  const int8_t* source = conv.weights.values().data();
  std::vector<int8_t> weights;
  for (const Quantization& quantization : conv.weight_quantization) {
    // The parts of a patch that reach past the kernel get weights of real zero.
    const auto first =
        weights.insert(weights.end(), per_output, static_cast<int8_t>(quantization.zero_point));
    for (int64_t ky = 0; ky < kernel.y; ++ky) {
      for (int64_t kx = 0; kx < kernel.x; ++kx, source += channels) {
        const int64_t tap = ky / y.patch * x.taps + kx / x.patch;
        std::copy_n(source, channels,
                    first + ((tap * y.patch + ky % y.patch) * x.patch + kx % x.patch) * channels);
      }
    }
  }
  folded.weights = SharedWeights(std::move(weights));
  return folded;
}

}  // namespace

int64_t channel_block(const Config& config) { return std::max(config.block_in(), config.block_out()); }

int64_t packed_channels(const Config& config, int64_t channels) {
  return round_up(channels, channel_block(config));
}

std::vector<int8_t> packed_bytes(const Config& config, const Activation& shape,
                                 std::span<const int32_t> values) {
  const int64_t pixel_bytes = packed_channels(config, shape.channels);
  std::vector<int8_t> bytes(plane_count(shape.type) * shape.pixels() * pixel_bytes);
  for (int plane = 0; plane < plane_count(shape.type); ++plane) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      bytes[(plane * shape.pixels() + i / shape.channels) * pixel_bytes + i % shape.channels] =
          static_cast<int8_t>(byte_in_plane(values[i], shape.type, plane));
    }
  }
  return bytes;
}

bool needs_interleave(const Config& config) {
  return config.extensions.interleave && config.batch() > 1 && config.block_in() != config.block_out();
}

int64_t bytes_between_samples(const Config& config, int64_t block) {
  return needs_interleave(config) ? std::min(config.block_in(), config.block_out()) : block;
}

bool layers_can_share_a_launch(const Config& config) {
  return config.batch() == 1 || config.block_in() == config.block_out() || config.extensions.interleave;
}

std::vector<PatchPacking> fold_patches(const Config& config, const Activation& input, const Conv& conv,
                                       const Activation& output) {
  if (conv.transposed || conv.groups != 1 || conv.window.dilation != Extent{}) return {};
  // Patches hold the padding too.
  const auto padded = [&](int64_t Extent::* axis) {
    return std::max(input.size.*axis,
                    (output.size.*axis - 1) * conv.window.stride.*axis + conv.window.kernel.*axis);
  };
  const int64_t max_bytes = padded(&Extent::y) * padded(&Extent::x) *
                            std::max(2 * input.channels, packed_channels(config, input.channels));
  std::vector<Folding> foldings =
      useful_foldings(config, conv.window, input.channels, output.size, max_bytes);
  std::ranges::stable_sort(foldings, {}, [&](const Folding& it) { return cycles_with(config, it, output); });

  std::vector<PatchPacking> packings;
  for (const auto& [y, x, steps, bytes] : foldings) {
    packings.push_back({.patch = {y.patch, x.patch},
                        .step = {y.step, x.step},
                        .offset = conv.window.pad_before,
                        .packed = {input.images,
                                   {y.packed_size, x.packed_size},
                                   y.patch * x.patch * input.channels,
                                   input.type},
                        .conv = fold_weights(conv, input.channels, y, x)});
  }
  return packings;
}

}  // namespace vtakit::accel
