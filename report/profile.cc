#include "report/profile.h"

#include <algorithm>

#include "report/array_use.h"

namespace vtakit::explore {
namespace {

// Hands each cycle of a launch, in order, to an activity and to the layer in whose span it lies.
class CycleSplitter {
 public:
  explicit CycleSplitter(const std::vector<LayerSpan>& layers) : layers_(layers), split_(layers.size()) {}

  void spend_until(int64_t cycle, Activity activity) {
    while (now_ < cycle && layer_ < layers_.size()) {
      const int64_t end = std::min(cycle, layers_[layer_].cycles.end);
      split_[layer_][static_cast<size_t>(activity)] += end - now_;
      now_ = end;
      if (now_ == layers_[layer_].cycles.end) ++layer_;
    }
  }

  std::vector<Activities> finish() && { return std::move(split_); }

 private:
  const std::vector<LayerSpan>& layers_;
  std::vector<Activities> split_;
  size_t layer_ = 0;
  int64_t now_ = 0;
};

// The cycles at which a neighbour's tokens reach compute, in the order that compute takes them.
class TokenArrivals {
 public:
  TokenArrivals(const Timeline& timeline, Unit sender, bool Instruction::* pushes) {
    for (size_t index = 0; index < timeline.instructions.size(); ++index) {
      const Instruction& instruction = timeline.instructions[index];
      if (unit_of(instruction) == sender && instruction.*pushes) cycles_.push_back(timeline.spans[index].end);
    }
  }

  int64_t take() { return cycles_.at(taken_++); }

 private:
  std::vector<int64_t> cycles_;
  size_t taken_ = 0;
};

Activity activity_of(const Instruction& instruction) {
  if (instruction.is_gemm()) return Activity::kArray;
  return instruction.opcode == Opcode::kLoad ? Activity::kOwnLoads : Activity::kAlu;
}

// A layer may start anywhere in a buffer, and its micro-ops may have been loaded with an earlier layer's.
void measure_buffers(const Config& config, std::span<const Instruction> instructions, LayerProfile& profile) {
  for (size_t index = 0; index < kProfiledBuffers.size(); ++index) {
    const Memory buffer = kProfiledBuffers[index];
    int64_t lowest = config.depth(buffer);
    int64_t end = 0;
    for (const Instruction& instruction : instructions) {
      const Transfer& transfer = instruction.transfer;
      const bool is_uop = buffer == Memory::kUop;
      const int64_t first = is_uop ? instruction.loops.uop_begin : transfer.sram_base;
      const int64_t count = is_uop ? instruction.loops.uop_end - first : buffer_elements(config, transfer);
      if (count == 0 || (!is_uop && buffer_of(transfer.memory) != buffer)) continue;
      lowest = std::min(lowest, first);
      end = std::max(end, first + count);
    }
    profile.buffer_use[index] =
        static_cast<double>(std::max<int64_t>(end - lowest, 0)) / config.depth(buffer);
  }
}

bool is_depthwise(const accel::Network& network, const accel::Layer& layer) {
  const auto* conv = std::get_if<accel::Conv>(&layer.core);
  return conv != nullptr && conv->groups > 1 &&
         conv->groups == network.activations[layer.inputs[0].id].channels;
}

}  // namespace

std::vector<Activities> split_cycles(const Timeline& timeline) {
  CycleSplitter splitter(timeline.layers);
  TokenArrivals loaded(timeline, Unit::kLoad, &Instruction::push_next);
  TokenArrivals stored(timeline, Unit::kStore, &Instruction::push_prev);
  for (const LayerSpan& layer : timeline.layers) {
    for (int64_t index = layer.first_instruction; index < layer.end_instruction; ++index) {
      const Instruction& instruction = timeline.instructions[index];
      if (unit_of(instruction) != Unit::kCompute) continue;
      const auto [start, end] = timeline.spans[index];
      // While the layer before is unfinished, it is that layer's last stores that hold things up.
      splitter.spend_until(std::min(start, layer.cycles.start), Activity::kWaitForStore);
      if (instruction.pop_prev) splitter.spend_until(std::min(start, loaded.take()), Activity::kWaitForLoad);
      if (instruction.pop_next) splitter.spend_until(std::min(start, stored.take()), Activity::kWaitForStore);
      splitter.spend_until(start, Activity::kWaitForFetch);
      splitter.spend_until(end, activity_of(instruction));
    }
  }
  splitter.spend_until(timeline.cycles.total, Activity::kWaitForStore);
  return std::move(splitter).finish();
}

std::vector<LayerProfile> profile_layers(const Design& design) {
  const std::vector<ArrayWork> layers = array_work(design);
  const int64_t batch = design.config.batch();
  std::vector<LayerProfile> profiles;
  auto segment = design.network.segments.begin();
  for (const accel::Launch& launch : design.launches) {
    const std::vector<accel::Layer>& definitions = (segment++)->layers;
    const Timeline timeline = time_launch(design.config, design.image, launch);
    const std::vector<Activities> activities = split_cycles(timeline);
    for (size_t index = 0; index < launch.layers.size(); ++index) {
      const auto [first, end, cycles] = timeline.layers[index];
      const auto instructions = std::span(timeline.instructions).subspan(first, end - first);
      const accel::CompiledLayer& layer = launch.layers[index];
      const ArrayWork& work = layers[profiles.size()];
      LayerProfile profile{
          .name = layer.name,
          .strategy = layer.strategy,
          .is_depthwise = is_depthwise(design.network, definitions[index]),
          .macs = work.useful_macs * batch,
          .array_use = layer_array_use(design.config, work, batch, cycles.end - cycles.start),
          .cycles = cycles.end - cycles.start,
          .activities = activities[index],
          .counters = count_work(design.config, instructions)};
      add_events(design.config, instructions, profile.events);
      measure_buffers(design.config, instructions, profile);
      profiles.push_back(std::move(profile));
    }
  }
  return profiles;
}

}  // namespace vtakit::explore
