// Weights in the accelerator's order. No config changes that order, so a sweep gathers them once.
#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "compiler/graph/graph.h"
#include "compiler/vta/ir/shared_weights.h"

namespace vtakit::placement {

// It knows tensors by their address, so it must not outlive them. Any number of threads may use it at once.
class FilterCache {
 public:
  // Element i of filter o is the 8-bit tensor's at starts[o] + offsets[i].
  accel::SharedWeights gather(const Tensor& stored, const Ints& starts, const Ints& offsets);

 private:
  std::mutex mutex_;
  std::map<std::tuple<const std::byte*, Ints, Ints>, accel::SharedWeights, std::less<>> gathered_;
};

}  // namespace vtakit::placement
