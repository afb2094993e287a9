// How activations lie in device memory.
#pragma once

#include <span>
#include <vector>

#include "compiler/vta/ir/layer.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// The larger of the two blocks. Pixels are filled up to it, and parts start on it.
int64_t channel_block(const Config& config);

// A packed activation is [planes][images][height][width][packed_channels]. The added channels may hold
// anything.
int64_t packed_channels(const Config& config, int64_t channels);

// One sample's packed bytes, from values as [pixel][channel].
std::vector<int8_t> packed_bytes(const Config& config, const Activation& shape,
                                 std::span<const int32_t> values);

// Whether streams turn the interleave extension on, as they must for a batch above 1 with unequal blocks.
bool needs_interleave(const Config& config);

// How many bytes of one sample lie together in DRAM, for a tensor that is moved in blocks of this size.
int64_t bytes_between_samples(const Config& config, int64_t block);

// False where outputs and inputs interleave their samples differently. Each layer then needs a launch of its
// own, with the host repacking between.
bool layers_can_share_a_launch(const Config& config);

// A convolution over few channels wastes most of each input block. If the host packs its input anyway, it can
// fold a patch of neighbouring pixels into the channels:
//   packed[y][x][(dy * patch.x + dx) * channels + c] = input[y * step.y + dy - offset.y][x * step.x + dx -
//   offset.x][c]
// with the zero point outside the input.
struct PatchPacking {
  Extent patch;
  Extent step;
  Extent offset;
  Activation packed;
  Conv conv;  // gives the same sums from `packed` as the original does from the input
};

// The foldings that gain, the fastest first, with the host's time counted. None is larger than twice the
// padded input, or than its plain packed form if that is more.
std::vector<PatchPacking> fold_patches(const Config& config, const Activation& input, const Conv& conv,
                                       const Activation& output);

}  // namespace vtakit::accel
