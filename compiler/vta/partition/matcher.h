// Walks a graph in order and turns what it can into layers. The rules in rules.h see the graph through it.
//
// Each value is in one of three states. A View holds integers, perhaps dequantised, reshaped, transposed
// or sliced since, at no cost. A PartialLayer is the real result of a layer that still waits for its
// QuantizeLinear. Anything else belongs to the CPU.
#pragma once

#include <map>
#include <optional>

#include "compiler/vta/capabilities/capabilities.h"
#include "compiler/vta/partition/filter_cache.h"
#include "compiler/vta/partition/moves/mover.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

struct View {
  // Of integers, the one that makes them their own real values.
  accel::Quantization quantization;
  accel::IntType type;
  // If a layer leaves the data on the device: how it lies there, or else the packing that is nearest to that.
  std::optional<Packing> packing;
  accel::ActivationId activation = 0;
  // If the data is not simply all of that activation, in that packing.
  std::optional<Locations> locations;
  // The node that made this view out of that of `earlier`, if one did and kept every element.
  const Node* step = nullptr;
  ValueId earlier = kNoValue;

  // Nothing unless the data is on the device.
  std::optional<Locations> where() const {
    return locations || !packing ? locations : std::optional(Locations(*packing));
  }
  void relocate(std::optional<Locations> to) {
    packing = to ? to->nearest_packing() : std::nullopt;
    locations = std::move(to);
  }
  // Whether rounding onto the grid would give back the very integers.
  bool is_on_grid(const accel::Quantize& grid) const;
};

struct PartialLayer {
  accel::Layer layer;
  Packing output;
  // The nodes ahead of its own that the rule has read past, if it took none of their partial layers.
  std::vector<int> absorbed;
};

class Matcher {
 public:
  Matcher(const Graph& graph, const Config& config, const Pins& pins, FilterCache& filters);

  Plan run() &&;

  const Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  const Config& config() const { return config_; }
  const Constants& constants() const { return constants_; }
  Plan& plan() { return plan_; }
  FilterCache& filters() const { return filters_; }
  const Shape& shape(ValueId id) const { return graph_.type(id).shape; }

  // Empty unless the user has chosen one.
  std::string_view pinned_strategy(const Node& node) const {
    return pins_.contains(node.name) ? pins_.at(node.name).strategy : std::string_view();
  }
  bool has_partial(ValueId id) const { return partials_.contains(id); }
  bool has_view(ValueId id) const { return views_.contains(id); }
  bool is_on_device(ValueId id) const { return views_.contains(id) && views_.at(id).packing; }
  // Whether the value is on the device, with what this packing takes as channels inside one pixel.
  bool holds_channels_of(ValueId id, const Packing& packing) const;
  // Whether the device has the value with its channels along this axis, or nearly so.
  bool can_have_channels_at(ValueId id, int64_t axis) const;
  // Refuses, saying what the value is instead.
  View view(ValueId id) const;

  // The value in the given packing: as it lies, as a part of that, from a copy on the device, as a constant
  // in the module, or else packed by the host.
  accel::Operand operand(ValueId id, const Packing& packing);
  // The same for a value that broadcasts to a tensor of this shape and packing.
  accel::Operand broadcast(ValueId id, const Shape& to, const Packing& packing);
  // Adds a layer that prepares an operand of the node at hand, and returns its result.
  accel::ActivationId add_step(accel::Layer layer, const accel::Activation& result);
  // A constant of any type, rounded onto the grid and kept in the module.
  accel::Operand constant(ValueId id, const Packing& packing, const accel::Quantize& grid);
  // That of the QuantizeLinear which alone reads the value, perhaps beyond nodes that move or select
  // elements.
  std::optional<accel::Quantize> rounding_ahead(ValueId id, bool only_beyond_selection) const;
  // Has the host pack from the value that the view began with, and so skip the steps since.
  HostInput host_input(ValueId id, Packing packing) const;
  accel::ActivationId add_host_input(accel::Activation activation, accel::IntType type, HostInput input);

  // A layer that only passes the value on.
  PartialLayer identity(ValueId id, const Packing& packing);
  // The value's own partial layer, or else its identity. The axis matters if the host packs it.
  PartialLayer take_partial(ValueId id, std::optional<int64_t> channel_axis = std::nullopt);
  // For data on the host: the axis that the layers further on will want as channels.
  int64_t likely_channel_axis(ValueId id) const;

 private:
  void match(int index);
  void match_dequantization(const Node& node);
  void match_quantization(int index);
  void match_operator(int index);
  bool match_table(int index, bool only_after_table);

  // moves/matching.cc
  void match_rearrangement(int index);
  void match_picks(const Node& node);
  bool match_rescaling(const Node& node);
  bool is_read_as_it_is(ValueId id, const View& data) const;
  std::optional<int64_t> channels_of_join(const Node& node) const;
  void match_join(int index, int64_t channel_axis);
  accel::Quantize grid_of_join(const Node& node) const;
  accel::ActivationId operand_on_grid(ValueId id, const Packing& packing, const accel::Quantize& grid);

  static void require_fixed_size(const TensorType& type);
  void derive(ValueId id, View data, const Node& step, ValueId earlier);
  void wait_for_quantization(PartialLayer partial, std::vector<int> nodes, ValueId result);
  void add_layer(PartialLayer partial, std::vector<int> nodes, ValueId result,
                 const accel::Quantize& rounding, std::vector<accel::Stage> table = {});
  std::vector<int> take_nodes_behind(const Node& node);
  void set_reason(const std::vector<int>& nodes, const Reason& reason);
  bool is_pinned_to_cpu(const Node& node) const;

  const Graph& graph_;
  const Config& config_;
  const Pins& pins_;
  FilterCache& filters_;
  Uses uses_;
  Constants constants_;
  Plan plan_;
  Mover mover_{graph_, config_, plan_};
  int current_node_ = 0;
  std::map<ValueId, View> views_;
  std::map<ValueId, PartialLayer> partials_;
  std::map<ValueId, std::vector<int>> partial_nodes_;
};

}  // namespace vtakit::placement
