#include "compiler/host/lowering/memory_plan.h"

#include "support/arena.h"

namespace vtakit::lowering {
namespace {

using runtime::Action;
using runtime::Function;
using runtime::Slot;
using runtime::Step;
using runtime::Storage;

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kGpuLineBytes = 128;

ArenaPlan place_in_arena(Function& function, bool on_gpu) {
  constexpr int kNoBlock = -1;
  std::vector<ArenaBlock> blocks;
  std::vector<int> block_of(function.slots.size(), kNoBlock);  // A view keeps its source's block alive.
  int64_t now = 0;
  const auto lies_here = [&](int slot) {
    return function.slots[slot].storage == Storage::kArena && function.slots[slot].on_gpu == on_gpu;
  };
  const auto read = [&](int slot) {
    if (block_of[slot] != kNoBlock) blocks[block_of[slot]].last_use = now;
  };
  for (const Step& step : function.steps) {
    for (const int input : step.inputs) read(input);
    if (step.action == Action::kView) block_of[step.outputs[0]] = block_of[step.inputs[0]];
    for (const int output : step.outputs) {
      if (!lies_here(output) || step.action == Action::kShape || step.action == Action::kGpuShape) continue;
      block_of[output] = static_cast<int>(blocks.size());
      blocks.push_back({function.slots[output].size_bytes(), now, now});
    }
    ++now;
  }
  for (const int output : function.outputs) read(output);

  ArenaPlan plan = plan_arena(blocks, on_gpu ? kGpuLineBytes : kCacheLineBytes);
  for (size_t slot = 0; slot < function.slots.size(); ++slot) {
    if (lies_here(slot)) function.slots[slot].location = plan.offsets[block_of[slot]];
  }
  return plan;
}

void resolve_static_views(Function& function) {
  for (const Step& step : function.steps) {
    if (step.action != Action::kView) continue;
    const Slot& source = function.slots[step.inputs[0]];
    Slot& view = function.slots[step.outputs[0]];
    if (!view.is_static()) continue;
    view.storage = source.storage;
    view.location = source.location;
  }
  std::erase_if(function.steps, [&](const Step& step) {
    return step.action == Action::kView && function.slots[step.outputs[0]].storage != Storage::kBound;
  });
}

}  // namespace

void plan_memory(Function& function) {
  const ArenaPlan host = place_in_arena(function, false);
  function.arena_bytes = host.total_bytes;
  function.peak_live_bytes = host.peak_live_bytes;
  function.gpu_arena_bytes = place_in_arena(function, true).total_bytes;
  resolve_static_views(function);
}

}  // namespace vtakit::lowering
