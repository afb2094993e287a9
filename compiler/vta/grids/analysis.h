// Bounds that hold for every input of a model: the range of each value, and how far an error in it moves the
// roundings that follow.
#pragma once

#include <map>

#include "compiler/vta/grids/transfer.h"

namespace vtakit::grids {

class Analysis {
 public:
  explicit Analysis(const Graph& graph);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const Graph& graph() const { return constants_.graph(); }
  const Uses& uses() const { return uses_; }
  const Constants& constants() const { return constants_; }

  // It holds zero.
  Range range(ValueId id) const;
  // By how many of its steps an error of 1 in each element can move one of the next roundings. It is infinite
  // if the value reaches an output first, or an operator of unknown slope.
  double gain(ValueId id) const { return gains_[id]; }
  // The layer that gives the value, or null.
  const LinearLayer* linear_layer_of(ValueId id) const {
    return layers_.contains(id) ? &layers_.at(id) : nullptr;
  }

 private:
  void find_ranges();
  void find_gains();

  Uses uses_;
  Constants constants_;
  // By node. A linear layer has its own at its last node, and an empty one at the others.
  std::vector<std::optional<Transfer>> transfers_;
  // By value.
  std::vector<Range> ranges_;
  std::vector<double> gains_;
  std::map<ValueId, LinearLayer> layers_;
};

}  // namespace vtakit::grids
