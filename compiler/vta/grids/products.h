// Products with quantised weights, and the factors and offsets behind them, read as one linear map.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::grids {

using accel::Affine;
using accel::Range;
using placement::Constants;
using placement::Form;
using placement::is_product;

// How the accelerator would run the node once it is quantised, if it would.
std::optional<Form> form_of(const Constants& constants, const Node& node);

// Round, Floor or Ceil.
bool is_rounding(const Node& node);

// Whether the node is a product, and its second input a dequantised constant.
bool has_quantised_weights(const Constants& constants, const Node& node);

// The DequantizeLinear whose elements `id` holds, perhaps rearranged or selected. Null if there is none.
const Node* grid_behind(const Constants& constants, const Uses& uses, ValueId id);

// The nodes from a product or a pool up to its QuantizeLinear, if each has one reader and no other input but
// constants. Empty otherwise.
std::vector<const Node*> chain_to_rounding(const Constants& constants, const Uses& uses, const Node& product);

// Whether a product with quantised weights lacks nothing: they have 8 bits, its input has a grid, and that
// chain exists.
bool is_whole_layer(const Constants& constants, const Uses& uses, const Node& product);

// What a batch norm, or arithmetic with a constant, does to each slice of an axis.
struct ChannelMaps {
  ValueId input = kNoValue;
  std::optional<int64_t> axis;  // unless one map serves all
  std::vector<Affine> maps;
};
std::optional<ChannelMaps> channel_maps(const Constants& constants, const Node& node);

// Where the map takes a range. A pruned channel has the scale 0, and gives its bias whatever the input.
Range image_of(const Affine& map, Range range);

// One output channel: map(sum of input * whole weight).
struct Filter {
  double positive = 0;  // The sum of its weights above zero.
  double negative = 0;
  Affine map;

  // Ahead of the map, for inputs within a range that holds zero.
  Range sums(Range inputs) const;
  Range results(Range inputs) const { return image_of(map, sums(inputs)); }
};

struct LinearLayer {
  ValueId input = kNoValue;
  ValueId result = kNoValue;
  int64_t channel_axis = 1;
  std::vector<Filter> filters;

  // The most that a result moves when each input moves by 1.
  double slope() const;
  // A number for each filter, shaped to broadcast over a result of this rank.
  Tensor by_channel(int64_t rank, const std::function<double(const Filter&)>& number) const;
};

// Of a product whose weights have 8 bits and one scale for each output channel.
std::optional<LinearLayer> linear_layer(const Constants& constants, const Node& product);

// The same, taken on through the maps for each channel that alone read it.
std::optional<LinearLayer> whole_linear_layer(const Constants& constants, const Uses& uses,
                                              const Node& product);

}  // namespace vtakit::grids
