// Spares copies: the layers that wrote what a copy reads write into a part of its output instead.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {
namespace {

using accel::ActivationId;

// A Concat whose inputs are all on its own grid is one too.
bool is_exact_copy(const Plan& plan, const PlannedLayer& planned) {
  const accel::Layer& layer = planned.layer;
  if (!std::holds_alternative<accel::Concat>(layer.core) || layer.stages.size() != 1) return false;
  const accel::Quantize& rounding = last_rounding(layer);
  return (planned.is_copy || layer.inputs.size() > 1) &&
         std::ranges::all_of(layer.inputs, [&](const accel::Operand& input) {
           return input.quantization == rounding.quantization &&
                  plan.activations[input.id].type == rounding.type;
         });
}

class CopyRemover {
 public:
  CopyRemover(const Config& config, const Pins& pins, Plan& plan)
      : block_(accel::channel_block(config)), pins_(pins), plan_(plan), activations_(plan.activations) {
    for (const PlannedLayer& planned : plan.layers) {
      const ActivationId whole = whole_of(activations_, planned.layer.output);
      if (!planned.read_by_host) movable_.emplace(whole, planned.launch);
      if (planned.read_by_host) movable_.erase(whole);
      note_use(planned.layer.output, planned.launch);
      for (const ActivationId id : activations_read(planned.layer)) note_use(id, planned.launch);
    }
  }

  void run() {
    for (PlannedLayer& planned : std::exchange(plan_.layers, {})) {
      const bool may_go =
          is_exact_copy(plan_, planned) && !planned.read_by_host && !pins_.contains(planned.layer.name);
      may_go ? keep_what_must_be_copied(std::move(planned)) : keep(std::move(planned));
    }
  }

 private:
  void keep(PlannedLayer planned) { plan_.layers.push_back(std::move(planned)); }

  void note_use(ActivationId id, int launch) {
    const ActivationId whole = whole_of(activations_, id);
    if (id != whole) parts_[whole].insert(id);
    if (movable_.contains(whole) && movable_.at(whole) != launch) movable_.erase(whole);
  }

  void keep_what_must_be_copied(PlannedLayer copy) {
    const std::vector<accel::Operand> inputs = std::exchange(copy.layer.inputs, {});
    const ActivationId output = copy.layer.output;
    int64_t done = 0;     // channels
    int64_t pending = 0;  // those of `copy`'s inputs, which come next
    const auto copy_pending = [&] {
      if (pending == 0) return;
      PlannedLayer piece = copy;
      if (pending < activations_[output].channels) {
        const accel::Activation place = channels_of(output, done, pending);
        piece.layer.output = plan_.add_part(place, *place.part);
        note_use(piece.layer.output, piece.launch);
        piece.is_copy = true;
        // A schedule that names the piece must not pin the layer that it is cut from.
        piece.layer.name += "/rest";
      }
      keep(std::move(piece));
      copy.layer.inputs.clear();
      done += std::exchange(pending, 0);
    };

    for (std::span rest(inputs); !rest.empty();) {
      const ActivationId whole = whole_of(activations_, rest.front().id);
      const size_t count = count_making_up(whole, rest);
      if (count > 0 && move_into(whole, channels_of(output, done + pending, activations_[whole].channels))) {
        copy_pending();
        done += activations_[whole].channels;
        rest = rest.subspan(count);
      } else {
        copy.layer.inputs.push_back(rest.front());
        pending += activations_[rest.front().id].channels;
        rest = rest.subspan(1);
      }
    }
    copy_pending();
  }

  accel::Activation channels_of(ActivationId id, int64_t first, int64_t count) const {
    accel::Activation some = activations_[id];
    some.channels = count;
    some.part = as_part(activations_, id);
    some.part->first.channels += first;
    return some;
  }

  // How many inputs, from the first on, are together just this whole, as after a Split. Zero if none are.
  size_t count_making_up(ActivationId whole, std::span<const accel::Operand> inputs) const {
    int64_t channels = 0;
    for (size_t count = 1; count <= inputs.size(); ++count) {
      const ActivationId id = inputs[count - 1].id;
      const accel::Activation& input = activations_[id];
      const accel::Part part = as_part(activations_, id);
      const bool continues = part.whole == whole && part.first == accel::Offset{0, channels} &&
                             input.pixels() == activations_[whole].pixels() &&
                             (input.pixels() == 1 || even_step(input) == accel::Offset{1});
      if (!continues) break;
      channels += input.channels;
      if (channels == activations_[whole].channels) return count;
    }
    return 0;
  }

  // Makes the whole a part, with the pixels of `place` in order. Returns whether it could.
  bool move_into(ActivationId whole, const accel::Activation& place) {
    const ActivationId target = place.part.value().whole;
    if (!movable_.contains(whole) || !can_store(place, activations_[target], block_)) return false;
    std::map<ActivationId, accel::Part> moved;
    parts_[whole].insert(whole);
    for (const ActivationId id : parts_[whole]) {
      accel::Activation before = activations_[id];
      before.part = as_part(activations_, id);
      const std::optional<accel::Part> after = part_after_move(before, place);
      if (!after) return false;
      moved[id] = *after;
    }
    for (const auto& [id, part] : moved) activations_[id].part = part;
    parts_[target].merge(parts_[whole]);
    movable_.erase(whole);
    return true;
  }

  int64_t block_;
  const Pins& pins_;
  Plan& plan_;
  std::vector<accel::Activation>& activations_;
  std::map<ActivationId, int> movable_;                   // the wholes that live in one launch, and which
  std::map<ActivationId, std::set<ActivationId>> parts_;  // those in use, by whole
};

}  // namespace

void write_in_place(const Config& config, const Pins& pins, Plan& plan) {
  CopyRemover(config, pins, plan).run();
}

}  // namespace vtakit::placement
