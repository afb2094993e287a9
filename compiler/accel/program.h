// The accelerator back end's interface: layers in, finished instruction streams out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/vta/ir/layer.h"
#include "hardware/config/config.h"
#include "support/files.h"

namespace vtakit::accel {

// A packed activation is [images][height][width][packed_channels]. The added channels may hold anything.
int64_t packed_channels(const Config& config, int64_t channels);

// False where outputs and inputs interleave their samples differently (batch above 1 with unequal blocks).
// Each layer then needs a launch of its own, with the host repacking between.
bool layers_can_share_a_launch(const Config& config);

// One sample's packed tensor as `rows` pieces of `row_bytes`. Samples interleave: sample b's piece r lies at
// address + (r * batch + b) * row_bytes.
struct DeviceTensor {
  int64_t address = 0;
  int64_t rows = 0;
  int64_t row_bytes = 0;
};

struct CompiledLayer {
  std::string name;
  std::string strategy;
  int64_t cycles = 0;  // the timing model's; a launch's layers add up to the launch
  // Once this STORE has run, and until the next one does, `output` holds the layer's whole result.
  int64_t last_store = 0;
  DeviceTensor output;
};

// Its lists follow those of the Segment.
struct Launch {
  int64_t program_address = 0;
  int64_t instruction_count = 0;
  int64_t cycles = 0;
  std::vector<DeviceTensor> inputs;
  std::vector<DeviceTensor> outputs;
  std::vector<CompiledLayer> layers;
};

// Addresses count bytes from the start of one device allocation of `window_bytes`.
struct Program {
  Bytes image;  // weights, parameters, micro-ops and instructions; it lies at address 0 and is never written
  int64_t window_bytes = 0;
  std::vector<Launch> launches;
  std::string schedules;  // the choices made, as the text of a schedule file
};

struct LayerChoice;

struct Overrides {
  std::map<std::string, std::string> strategies;      // by layer name
  const std::vector<LayerChoice>* choices = nullptr;  // as read_schedules() gives them
};

// The names that Overrides::strategies takes.
std::vector<std::string> strategy_names();

// Why no strategy can run this layer on this config within the arithmetic contract, or nothing if one can.
// With a choice, why its strategy or its schedule cannot. It is cheap enough to ask for each fusion that is
// tried.
std::optional<std::string> why_unsupported(const Config& config, const std::vector<Activation>& activations,
                                           const Layer& layer, const LayerChoice* choice = nullptr);

Program compile(const Config& config, const Network& network, const Overrides& overrides = {});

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

// The folding that takes the fewest steps within twice the input's size (or its plain packed size, if that is
// more), or nothing if none gains.
std::optional<PatchPacking> fold_patches(const Config& config, const Activation& input, const Conv& conv,
                                         const Activation& output);

}  // namespace vtakit::accel
