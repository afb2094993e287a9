#include "compiler/quantize/calibration/channels.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "compiler/ops/operators.h"
#include "compiler/quantize/filters.h"
#include "compiler/vta/capabilities/constants.h"

namespace vtakit::quantize {
namespace {

class ChannelTracer {
 public:
  ChannelTracer(const Graph& graph, const Graph& sized, const Plan& plan)
      : graph_(graph), sized_(sized), uses_(graph), plan_(plan) {}

  FreeChannels run() && {
    for (const Node& node : graph_.nodes) {
      accounted_for_.assign(node.inputs.size(), node.op == "Shape");
      const TensorType& type = sized_.type(node.outputs[0]);
      if (node.outputs.size() == 1 && type.dtype == DType::kFloat32 && type.is_static()) {
        if (std::optional<Channels> channels = trace(node)) free_.tensors[node.outputs[0]] = *channels;
      }
      for (size_t k = 0; k < node.inputs.size(); ++k) {
        if (!accounted_for_[k]) pin(node.inputs[k]);
      }
    }
    for (const ValueId id : graph_.outputs) pin(id);

    for (auto& [id, channels] : free_.tensors) {
      for (FactorId& factor : channels.factors) factor = root_of(factor);
    }
    std::erase_if(free_.tensors,
                  [](const auto& entry) { return std::ranges::max(entry.second.factors) == kPinned; });
    free_.factor_count = static_cast<FactorId>(parents_.size());
    return std::move(free_);
  }

 private:
  // The factors of the node's result. Marks the inputs whose factors it passes on or undoes.
  std::optional<Channels> trace(const Node& node) {
    if (element_count(shape(node.outputs[0])) == 0) return std::nullopt;
    if (filters_of(graph_, node)) return trace_product(node);
    if (is_one_of(node, {"BatchNormalization", "InstanceNormalization"})) return start(node, 1, {1, 2});
    if (is_normalisation(node)) return start(node, rank(node.outputs[0]) - 1, {1, 2});
    if (is_smoothed_copy(node)) return start(node, rank(node.outputs[0]) - 1, {1});
    if (is_one_of(node, {"Add", "Sub", "Sum"})) return trace_sum(node);
    if (node.op == "Concat") return trace_concat(node);

    const int data = node.op == "Mul" && channels_of(node.inputs[0]) == nullptr ? 1 : 0;
    const Channels* input = channels_of(node.input(data));
    if (input == nullptr) return std::nullopt;
    std::optional<Channels> result;
    if (node.op == "Transpose") {
      result = transposed(node, *input);
    } else if (ops::is_view(node)) {
      result = reshaped(node, *input);
    } else if (scales_with_its_data(node, *input) && fits_result(node, node.inputs[data])) {
      result = *input;
    }
    accounted_for_[data] = result.has_value();
    return result;
  }

  bool is_smoothed_copy(const Node& node) const {
    const int producer = node.op == "Mul" ? uses_.producer(node.inputs[0]) : Uses::kNoNode;
    return producer != Uses::kNoNode && is_normalisation(graph_.nodes[producer]) &&
           graph_.constant(node.inputs[1]) != nullptr;
  }

  std::optional<Channels> trace_product(const Node& node) {
    const Channels* input = channels_of(node.inputs[0]);
    accounted_for_[0] = input != nullptr && input->axis == summed_axis(sized_, node);
    return start(node, channel_axis(sized_, node), {2});
  }

  // New factors, if the inputs at `positions` are left out or hold a constant for each channel.
  std::optional<Channels> start(const Node& node, int64_t axis, std::initializer_list<int> positions) {
    const int64_t count = shape(node.outputs[0])[axis];
    for (const int position : positions) {
      const Tensor* constant = graph_.constant(node.input(position));
      if (node.input(position) != kNoValue && (constant == nullptr || !runs_along(*constant, {count}, 0))) {
        return std::nullopt;
      }
    }
    for (const int position : positions) {
      if (node.input(position) != kNoValue) free_.channel_constants.emplace_back(node.outputs[0], position);
    }
    Channels channels{axis, std::vector<FactorId>(count)};
    std::iota(channels.factors.begin(), channels.factors.end(), std::ssize(parents_));
    parents_.insert(parents_.end(), channels.factors.begin(), channels.factors.end());
    return channels;
  }

  std::optional<Channels> trace_sum(const Node& node) {
    const auto traced =
        std::ranges::find_if(node.inputs, [&](ValueId id) { return channels_of(id) != nullptr; });
    if (traced == node.inputs.end() || !fits_result(node, *traced)) return std::nullopt;
    const Channels& sum = *channels_of(*traced);
    const auto can_follow = [&](ValueId id) {
      if (const Tensor* constant = graph_.constant(id))
        return runs_along(*constant, shape(node.outputs[0]), sum.axis);
      return channels_of(id) != nullptr && channels_of(id)->axis == sum.axis && fits_result(node, id);
    };
    if (!std::ranges::all_of(node.inputs, can_follow)) return std::nullopt;
    for (int k = 0; k < std::ssize(node.inputs); ++k) {
      accounted_for_[k] = true;
      if (const Channels* term = channels_of(node.inputs[k])) {
        for (size_t c = 0; c < sum.factors.size(); ++c) unite(sum.factors[c], term->factors[c]);
      } else {
        free_.channel_constants.emplace_back(node.outputs[0], k);
      }
    }
    return sum;
  }

  Channels trace_concat(const Node& node) {
    Channels joined{placement::from_front(node.attributes.integer("axis"), rank(node.outputs[0]))};
    for (size_t k = 0; k < node.inputs.size(); ++k) {
      const Channels* part = channels_of(node.inputs[k]);
      accounted_for_[k] = part != nullptr && part->axis == joined.axis;
      for (int64_t c = 0; c < shape(node.inputs[k])[joined.axis]; ++c) {
        joined.factors.push_back(accounted_for_[k] ? part->factors[c] : kPinned);
      }
    }
    return joined;
  }

  Channels transposed(const Node& node, const Channels& input) const {
    if (!node.attributes.has("perm")) return {rank(node.inputs[0]) - 1 - input.axis, input.factors};
    const Ints perm = node.attributes.ints("perm");
    const auto is_input_axis = [&](int64_t axis) {
      return placement::from_front(axis, std::ssize(perm)) == input.axis;
    };
    return {std::ranges::find_if(perm, is_input_axis) - perm.begin(), input.factors};
  }

  // The channels must stay an axis, alone or with what follows them, as after a Flatten.
  std::optional<Channels> reshaped(const Node& node, const Channels& input) const {
    const Shape& to = shape(node.outputs[0]);
    const int64_t before = element_count(std::span(shape(node.inputs[0])).first(input.axis));
    const int64_t count = std::ssize(input.factors);
    for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
      if (element_count(std::span(to).first(axis)) != before || to[axis] % count != 0) continue;
      Channels result{axis};
      for (const FactorId factor : input.factors)
        result.factors.insert(result.factors.end(), to[axis] / count, factor);
      return result;
    }
    return std::nullopt;
  }

  bool scales_with_its_data(const Node& node, const Channels& input) const {
    if (is_one_of(node, {"AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"}))
      return input.axis == 1;
    if (node.op == "Resize") {
      return node.attributes.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
    }
    if (node.op == "Clip") return is_as_good_as_a_grid(node);
    return is_one_of(node, {"Div", "LeakyRelu", "Mul", "PRelu", "Relu"});
  }

  // A Clip's bounds do not scale. But if its result is rounded, the grid's ends take their place.
  bool is_as_good_as_a_grid(const Node& clip) const {
    const auto lies_towards = [&](ValueId bound, double sign) {
      return bound == kNoValue ||
             (graph_.constant(bound) != nullptr && sign * graph_.constant(bound)->as_double(0) >= 0);
    };
    return plan_.quantizes(clip) && plan_.activations.contains(clip.outputs[0]) &&
           lies_towards(clip.input(1), -1) && lies_towards(clip.input(2), 1);
  }

  // Whether the result has the input's channels, along the same axis.
  bool fits_result(const Node& node, ValueId input) const {
    const int64_t axis = channels_of(input)->axis;
    return rank(input) == rank(node.outputs[0]) && shape(input)[axis] == shape(node.outputs[0])[axis];
  }

  const Shape& shape(ValueId id) const { return sized_.type(id).shape; }
  int64_t rank(ValueId id) const { return sized_.type(id).rank(); }

  const Channels* channels_of(ValueId id) const {
    return free_.tensors.contains(id) ? &free_.tensors.at(id) : nullptr;
  }

  FactorId root_of(FactorId factor) {
    while (parents_[factor] != factor) factor = parents_[factor] = parents_[parents_[factor]];
    return factor;
  }

  // The lower root stays one, so kPinned always does.
  void unite(FactorId a, FactorId b) {
    const auto [lower, higher] = std::minmax({root_of(a), root_of(b)});
    parents_[higher] = lower;
  }

  void pin(ValueId id) {
    if (channels_of(id) == nullptr) return;
    for (const FactorId factor : channels_of(id)->factors) unite(factor, kPinned);
  }

  const Graph& graph_;
  const Graph& sized_;
  Uses uses_;
  const Plan& plan_;
  FreeChannels free_;
  std::vector<FactorId> parents_{kPinned};  // A forest, in which each tree shares a factor.
  std::vector<bool> accounted_for_;         // For each input of the node being traced.
};

}  // namespace

FreeChannels find_free_channels(const Graph& graph, const Graph& sized, const Plan& plan) {
  return ChannelTracer(graph, sized, plan).run();
}

void apply_factors(const FreeChannels& channels, const Reals& factors, Graph& graph) {
  const auto factors_of = [&](ValueId id, int64_t count) {
    Reals list(count, 1);
    if (!channels.tensors.contains(id)) return list;
    std::ranges::transform(channels.tensors.at(id).factors, list.begin(),
                           [&](FactorId k) { return factors[k]; });
    return list;
  };
  // A copy, since other nodes may read the constant too.
  const auto writable = [&](ValueId& id) {
    Tensor copy = graph.constant(id)->clone();
    id = graph.add_constant(copy, graph.values[id].name);
    return copy.values<float>();
  };

  for (Node& node : graph.nodes) {
    const std::optional<Filters> filters = filters_of(graph, node);
    if (!filters ||
        !(channels.tensors.contains(node.inputs[0]) || channels.tensors.contains(node.outputs[0]))) {
      continue;
    }
    const Reals undone = factors_of(node.inputs[0], filters->input_channels());
    const Reals applied = factors_of(node.outputs[0], filters->output_channels());
    const std::span<float> weights = writable(node.inputs[1]);
    filters->for_each_weight([&](int64_t position, int64_t output, int64_t input) {
      weights[position] *= static_cast<float>(applied[output] / undone[input]);
    });
  }
  const Uses uses(graph);
  for (const auto& [result, position] : channels.channel_constants) {
    const std::span<float> values = writable(graph.nodes[uses.producer(result)].inputs[position]);
    const Reals applied = factors_of(result, std::ssize(values));
    for (size_t c = 0; c < values.size(); ++c) values[c] *= static_cast<float>(applied[c]);
  }
}

}  // namespace vtakit::quantize
