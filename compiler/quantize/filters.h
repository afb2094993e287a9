// One description of a product's constant weights, however its operator lays them out.
#pragma once

#include <optional>

#include "compiler/graph/graph.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::quantize {

struct Filters {
  int64_t groups = 1;
  // Channels of one group.
  int64_t outputs = 1;
  int64_t inputs = 1;
  int64_t taps = 1;
  // The order is [group][output][input][tap], or else [group][input][output][tap].
  bool outputs_first = true;

  int64_t output_channels() const { return groups * outputs; }
  int64_t input_channels() const { return groups * inputs; }
  // The axis of the weights that the output channels run along.
  int64_t output_axis() const { return outputs_first ? 0 : 1; }

  // Calls visit(position, output channel, input channel) for each weight.
  template <typename Visit>
  void for_each_weight(const Visit& visit) const {
    const int64_t rows = outputs_first ? outputs : inputs;
    const int64_t columns = outputs_first ? inputs : outputs;
    int64_t position = 0;
    for (int64_t row = 0; row < groups * rows; ++row) {
      const int64_t first = row / rows * columns;
      for (int64_t column = first; column < first + columns; ++column) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          visit(position++, outputs_first ? row : column, outputs_first ? column : row);
        }
      }
    }
  }
};

using placement::is_product;

// None unless the node is a product whose second input is a float32 constant, and no vector or stack of
// matrices.
std::optional<Filters> filters_of(const Graph& graph, const Node& node);

// The axis of a product's first input that it sums along.
int64_t summed_axis(const Graph& graph, const Node& product);
// The axis of a product's result that holds the output channels.
int64_t channel_axis(const Graph& graph, const Node& product);

// Whether a constant, when it is broadcast to `shape`, has one element for each index of `axis`.
bool runs_along(const Tensor& constant, const Shape& shape, int64_t axis);

}  // namespace vtakit::quantize
