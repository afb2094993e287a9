// When each instruction and each layer of a launch runs, by the timing model.
#pragma once

#include <span>
#include <vector>

#include "compiler/vta/emit/program.h"
#include "simulator/timing/timing_model.h"

namespace vtakit::explore {

// Layers overlap, so each is charged from the end of the last STORE before it to the end of its own.
struct LayerSpan {
  int64_t first_instruction = 0;
  int64_t end_instruction = 0;
  CycleSpan cycles;
};

struct Timeline {
  std::vector<Instruction> instructions;
  std::vector<CycleSpan> spans;   // for each instruction
  std::vector<LayerSpan> layers;  // for each of Launch::layers
  Cycles cycles;
};

std::vector<Instruction> instructions_of(const Config& config, std::span<const std::byte> image,
                                         const accel::Launch& launch);

Timeline time_launch(const Config& config, std::span<const std::byte> image, const accel::Launch& launch);

}  // namespace vtakit::explore
