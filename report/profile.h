// Where each accelerated layer's cycles go, what it moves, and how much of the buffers it takes.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/design.h"
#include "report/events.h"
#include "report/timeline.h"

namespace vtakit::explore {

// What the compute module does in a cycle. All work passes through it, so this tells what bounds a layer.
enum class Activity : uint8_t { kArray, kAlu, kOwnLoads, kWaitForLoad, kWaitForStore, kWaitForFetch };
inline constexpr std::array<std::string_view, 6> kActivityNames{"busy: array",
                                                                "busy: ALU",
                                                                "stalled: parameters, micro-ops",
                                                                "stalled: inputs, weights",
                                                                "stalled: stores",
                                                                "stalled: instructions"};

// Cycles by Activity.
using Activities = std::array<int64_t, kActivityNames.size()>;

// For each of the timeline's layers. They add up to the layer's cycles.
std::vector<Activities> split_cycles(const Timeline& timeline);

inline constexpr std::array kProfiledBuffers{Memory::kInp, Memory::kWgt, Memory::kAcc, Memory::kUop};

struct LayerProfile {
  std::string name;
  std::string strategy;
  bool is_depthwise = false;
  int64_t macs = 0;  // the useful ones of array_use.h, for a whole hardware batch
  double array_use = 0;
  int64_t cycles = 0;
  Activities activities{};
  Counters counters;
  Events events;
  // From the lowest element that it uses to the highest, as a share of each of kProfiledBuffers.
  std::array<double, kProfiledBuffers.size()> buffer_use{};
};

// In execution order.
std::vector<LayerProfile> profile_layers(const Design& design);

}  // namespace vtakit::explore
