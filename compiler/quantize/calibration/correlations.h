// How the inputs that a product sums over vary together. Where they do, one weight can make up for the
// rounding of another.
#pragma once

#include <vector>

#include "compiler/ops/operators.h"
#include "compiler/quantize/filters.h"

namespace vtakit::quantize {

// The terms of a sum are a convolution's input channels and taps, in the order of its weights. Those of other
// products, transposed convolutions too, are the input channels.
class Correlations {
 public:
  // Neighbouring terms of one group. Correlations between blocks are left out, which keeps time and memory
  // linear in the length of the sum.
  struct Block {
    int64_t group;
    int64_t first;
    int64_t size;
    Reals products;  // [size][size], summed over the inputs seen; only the lower triangle is filled.
  };

  // The product has filters_of().
  Correlations(const Graph& graph, const Node& product);

  // Adds the terms of up to `most` of the sums that the product takes over this input, but for those
  // that are no finite numbers.
  void add(const Tensor& input, int64_t most);

  int64_t terms() const { return terms_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // For each group and term. A tap that often lies in the padding has a smaller mean than its channel.
  Reals means() const;

  // [size][size]: how much of term i's rounding error term j < i is to make up for.
  Reals feedback(const Block& block) const;

 private:
  // Where each tap of an output pixel lies in an input channel, or -1 in the padding.
  Ints tap_offsets(const Shape& input, int64_t pixel) const;
  void add_terms(const Reals& values);

  int64_t axis_;
  int64_t terms_;
  std::optional<ops::Window> window_;
  Shape output_;
  std::vector<Block> blocks_;
  Reals totals_;
  int64_t sums_tried_ = 0;
  int64_t sums_seen_ = 0;
};

}  // namespace vtakit::quantize
