// The element-wise nodes through which alone a tensor reaches the rest of the model, such as a ReLU or a
// spelt-out GELU. They decide which errors in the tensor matter.
#pragma once

#include <vector>

#include "compiler/ops/builder.h"
#include "compiler/quantize/calibration/range.h"

namespace vtakit::quantize {

class Tail {
 public:
  // What the nodes may read besides the tensor and one another.
  enum class Operands : uint8_t { kScalars, kAny };

  // The longest tail of `start`, which may have no node.
  Tail(const Graph& graph, const Uses& uses, ValueId start, Operands operands);

  bool empty() const { return nodes_.empty(); }
  ValueId result() const { return empty() ? start_ : nodes_.back().outputs[0]; }

  // Adds the nodes again, reading `input` in place of the start, to a graph that has the same values.
  ValueId replay(Builder& build, ValueId input) const;

  // What becomes of the result, and so of a tiny error in it.
  enum class Fate : uint8_t { kRounded, kPassedOn, kPerhapsMagnified };

  // `seen` without the ends over which the result is flat. The operands are scalars. `bits` is
  // the width of a result that is rounded.
  Range telling_part(const Graph& graph, const Range& seen, Fate fate, int bits) const;

 private:
  ValueId start_;
  std::vector<Node> nodes_;
};

}  // namespace vtakit::quantize
