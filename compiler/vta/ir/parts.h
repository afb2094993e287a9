// Activations that lie inside others. A whole holds bytes; its parts only say where in it their pixels are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/vta/ir/types.h"

namespace vtakit::accel {

// A whole counts as the part that is all of it.
Part as_part(const std::vector<Activation>& activations, ActivationId id);

inline ActivationId whole_of(const std::vector<Activation>& activations, ActivationId id) {
  return activations.at(id).part ? activations[id].part->whole : id;
}

// From each pixel to the next, through all rows and images, if that step is always the same.
std::optional<Offset> even_step(const Activation& activation);

// Where the part `it` comes to lie if its whole becomes the part `place`, with its
// pixels in the same order. Nothing if no steps lead through it there.
std::optional<Part> part_after_move(const Activation& it, const Activation& place);

// Whether the part starts and steps on multiples of `block` channels, as LOAD and STORE need.
bool lies_on_blocks(const Part& part, int64_t block);

// STORE writes whole blocks. This says whether the last one of a pixel leaves the whole's other channels
// alone.
bool can_store(const Activation& part, const Activation& whole, int64_t block);

// One sample's packed bytes of a part, with no added channels, from those of its whole.
std::vector<int8_t> copy_of_part(const Activation& part, const Activation& whole,
                                 std::span<const int8_t> packed);

}  // namespace vtakit::accel
