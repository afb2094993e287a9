// How a layer is cut into tiles, and how those share the buffers.
#pragma once

#include <optional>
#include <string>

#include "compiler/vta/ir/layer.h"

namespace vtakit::accel {

enum class LoopOrder : uint8_t {
  kPixelsOuter,    // favours keeping a tile's inputs while the output channels go by
  kChannelsOuter,  // favours keeping weights while the pixels go by
};

enum class Padding : uint8_t {
  kSkip,  // Taps that would read padding are not run. The bias then differs near the border.
  kFill,  // LOAD writes the padding, and every tap runs everywhere.
};

// Which way the array's sliding window moves over a depthwise layer, if it is used.
enum class Slide : uint8_t { kNone, kDown, kAcross };

// A tile's sums stay in ACC until they are complete. They are built up from chunks of input blocks and taps.
struct Schedule {
  Extent tile_pixels;
  int64_t tile_blocks = 1;
  Extent chunk_taps;
  int64_t chunk_blocks = 1;
  LoopOrder order = LoopOrder::kPixelsOuter;
  Padding padding = Padding::kSkip;
  // Two slots let transfers overlap with compute. A chunk that is still in a slot is not loaded again, so
  // enough slots make it resident.
  int64_t input_slots = 1;
  int64_t weight_slots = 1;
  int64_t sum_slots = 1;
  Slide slide = Slide::kNone;

  bool operator==(const Schedule&) const = default;
};

// What the compiler chose for a layer, or what the user wants. An empty member leaves that to the compiler.
struct LayerChoice {
  std::string layer;
  std::string strategy;
  std::optional<Schedule> schedule;
};

}  // namespace vtakit::accel
