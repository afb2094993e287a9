// The accelerator back end's interface: layers in, finished instruction streams out.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/vta/ir/layer.h"
#include "compiler/vta/lower/packing.h"
#include "compiler/vta/lower/strategies.h"
#include "compiler/vta/schedule/feasibility.h"
#include "compiler/vta/schedule/schedule.h"
#include "hardware/config/config.h"
#include "support/files.h"

namespace vtakit::accel {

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
  // Once this STORE has run, and until the next one does, `output` holds the layer's result, or is
  // the whole of which that is a part.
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
  std::vector<LayerChoice> choices;  // for each layer, in order
};

struct Overrides {
  std::map<std::string, std::string> strategies;      // by layer name
  const std::vector<LayerChoice>* choices = nullptr;  // as read_schedules() gives them
};

struct TileProgram;

// Is shown each layer's tile program, in order, before it is encoded.
using TileObserver = std::function<void(const LayerChoice&, const TileProgram&)>;

Program compile(const Config& config, const Network& network, const Overrides& overrides = {},
                const TileObserver& observe = {});

// For a network that was placed for another config. Nothing if this one refuses a layer, or if a launch would
// be too long or the memory too large.
std::optional<Program> compile_if_feasible(const Config& config, const Network& network);

}  // namespace vtakit::accel
