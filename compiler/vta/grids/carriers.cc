// Carriers: 16-bit grids for results that the model does not round, but that must leave their layer. A
// carrier covers every value that its tensor can have, whatever the input.
#include <algorithm>
#include <cmath>

#include "compiler/vta/grids/steps.h"

namespace vtakit::grids {
namespace {

// One step is spare, since the zero point is rounded too.
constexpr double kCarrierSteps = UINT16_MAX - 1;

struct Carrier {
  double step;
  double zero_point;
};

Carrier carrier_from(double least, double step) { return {step, INT16_MIN + std::ceil(-least / step)}; }

// Among values that are never negative, one that alone saturates the rounding of their mean need be no
// larger.
Range useful_range(const Analysis& analysis, ValueId id) {
  Range range = analysis.range(id);
  const int reader = analysis.uses().sole_consumer(id);
  if (range.min < 0 || reader == Uses::kNoNode) return range;
  const Constants& constants = analysis.constants();
  const Node& mean = analysis.graph().nodes[reader];
  const bool is_window = mean.op == "AveragePool";
  if (!is_window && mean.op != "GlobalAveragePool" && mean.op != "ReduceMean") return range;
  const std::vector<const Node*> chain = chain_to_rounding(constants, analysis.uses(), mean);
  const auto only_moves = [](const Node* node) { return placement::is_rearrangement(*node); };
  if (chain.empty() || !form_of(constants, mean) ||
      !std::all_of(chain.begin() + 1, chain.end() - 1, only_moves))
    return range;
  const int64_t terms =
      is_window ? element_count(mean.attributes.ints("kernel_shape"))
                : element_count(constants.shape(id)) / element_count(constants.shape(mean.outputs[0]));
  accel::refusal_of([&] {
    const accel::Quantize grid = constants.rounding(*chain.back());
    range.max =
        std::min(range.max, static_cast<double>(terms) * representable(grid.quantization, grid.type).max);
  });
  return range;
}

// Its step is a power of two, so that it holds fixed-point values exactly, and two carriers add up exactly.
std::optional<Carrier> carrier_for(const Analysis& analysis, ValueId id) {
  // In steps of the roundings that follow. A finer one gains nothing, and a sum must count in it.
  constexpr double kFinestStep = 0x1p-12;
  constexpr double kCoarsestStep = 0.5;
  const Range range = useful_range(analysis, id);
  const double gain = analysis.gain(id);
  const double least = std::max((range.max - range.min) / kCarrierSteps, kFinestStep / gain);
  const double step = std::exp2(std::ceil(std::log2(least)));
  const bool serves = std::isnormal(static_cast<float>(step)) && step * gain <= kCoarsestStep;
  return serves ? std::optional(carrier_from(range.min, step)) : std::nullopt;
}

// Follows each real tensor as placement will, and finds where a layer has to end.
class CarrierSearch {
 public:
  explicit CarrierSearch(const Analysis& analysis) : analysis_(analysis), constants_(analysis.constants()) {}

  Edits run() && {
    for (const Node& node : analysis_.graph().nodes) {
      if (constants_.contains(node.outputs[0])) continue;
      const ValueId result = node.outputs[0];
      const Held found = follow(node);
      for (const ValueId id : node.outputs)
        held_[id] = found.kind == Kind::kOnGrid ? Held{found.kind, id} : found;
      if (is_open(result) && analysis_.uses().sole_consumer(result) == Uses::kNoNode) end_layer(result);
    }
    return std::move(edits_);
  }

 private:
  // The open kinds are a layer's result so far, by how much its epilogue can still take.
  enum class Kind : uint8_t { kHost, kOnGrid, kFunction, kOpen, kOpenClamped, kOpenSummed };

  struct Held {
    Kind kind = Kind::kHost;
    ValueId root = kNoValue;  // The tensor on a grid that it is, or is an element-wise function of.
    std::string layer;        // The first node of its layer.
  };

  Held held(ValueId id) const { return held_.contains(id) ? held_.at(id) : Held{}; }
  bool is_open(ValueId id) const { return held(id).kind >= Kind::kOpen; }

  // Returns whether the value has a grid now.
  bool end_layer(ValueId id) {
    const Held before = held(id);
    if (before.kind <= Kind::kOnGrid) return before.kind == Kind::kOnGrid;
    const std::optional<Carrier> carrier = carrier_for(analysis_, id);
    held_[id] = carrier ? Held{Kind::kOnGrid, id} : Held{};
    if (!carrier) return false;
    Edit& edit = edits_[id] = {.serves = {before.layer}};
    for (const int reader : analysis_.uses().consumers(id))
      edit.serves.push_back(analysis_.graph().nodes[reader].name);
    edit.write = [grid = *carrier](Builder& build, Node node) {
      through_grid(build, build.add(std::move(node), 1)[0], grid.step, DType::kInt16, grid.zero_point);
    };
    return true;
  }

  Held follow(const Node& node) {
    if (node.op == "DequantizeLinear") return {Kind::kOnGrid};
    std::vector<ValueId> data;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue && !constants_.contains(id)) data.push_back(id);
    }
    if (node.op == "QuantizeLinear" || data.empty()) return {};
    if (placement::is_rearrangement(node)) {
      const bool has_grid = !is_open(data[0]) && end_layer(data[0]);
      return has_grid ? Held{Kind::kOnGrid} : held(data[0]);
    }
    if (const std::optional<Held> joined = join_layer(node, data)) return *joined;

    for (const ValueId id : data) {
      if (is_open(id)) end_layer(id);
    }
    const Held first = held(data[0]);
    const auto has_same_root = [&](ValueId id) { return held(id).root == first.root; };
    const std::optional<ChannelMaps> maps = channel_maps(constants_, node);
    if (placement::is_element_wise(node) && !(maps && maps->axis) && std::ranges::all_of(data, has_same_root))
      return first.root == kNoValue ? Held{} : Held{Kind::kFunction, first.root, node.name};

    if (!form_of(constants_, node) || !std::ranges::all_of(data, [&](ValueId id) { return end_layer(id); }))
      return {};
    if (placement::find_capability(node.op)->result == placement::Capability::Result::kSelected)
      return {Kind::kOnGrid};
    return {data.size() == 2 && placement::is_element_wise(node) ? Kind::kOpenSummed : Kind::kOpen, kNoValue,
            node.name};
  }

  // The layer of one of the node's inputs, with the node as a stage, if there is room for it.
  std::optional<Held> join_layer(const Node& node, std::vector<ValueId> data) {
    const std::optional<Form> form = form_of(constants_, node);
    if (data.size() == 2 && form == Form::kArithmetic && node.op != "Mul") {
      // The sum joins the layer of the larger range, since the other's carrier is then the finer.
      const auto rank = [&](ValueId id) {
        return std::pair(is_open(id) && held(id).kind != Kind::kOpenSummed,
                         analysis_.range(id).max - analysis_.range(id).min);
      };
      if (rank(data[1]) > rank(data[0])) std::swap(data[0], data[1]);
      if (!rank(data[0]).first || !end_layer(data[1])) return std::nullopt;
      // A layer must keep its precision as far out as the addend can cancel it. Beyond this many steps of the
      // next rounding, only a carrier of its own does.
      constexpr double kWidestAddend = 256;
      const bool is_too_wide =
          edits_.contains(data[1]) &&
          peak(analysis_.range(data[1])) * analysis_.gain(node.outputs[0]) > kWidestAddend;
      if (is_too_wide && carrier_for(analysis_, data[0])) return std::nullopt;
      return Held{Kind::kOpenSummed, kNoValue, held(data[0]).layer};
    }
    if (data.size() != 1 || !is_open(data[0])) return std::nullopt;
    Held layer = held(data[0]);
    const std::optional<ChannelMaps> maps = channel_maps(constants_, node);
    const bool is_gain = maps && !maps->axis && maps->maps[0].scale > 0 && maps->maps[0].bias == 0;
    const bool bends = form == Form::kLeakyRelu || form == Form::kHardSigmoid;
    const bool fits =
        form == Form::kClamp || is_gain ||
        (layer.kind != Kind::kOpenSummed && (bends || (maps && (!maps->axis || layer.kind == Kind::kOpen))));
    if (layer.kind == Kind::kOpen && (form == Form::kClamp || bends)) layer.kind = Kind::kOpenClamped;
    return fits ? std::optional(layer) : std::nullopt;
  }

  const Analysis& analysis_;
  const Constants& constants_;
  std::map<ValueId, Held> held_;
  Edits edits_;
};

// The product of the whole weights alone, on a carrier with its input's step, and then its scales and bias.
Edit whole_sums(const Node& product, const Node& weights, const LinearLayer& layer, Carrier carrier) {
  const std::string scaling = product.name + "/scale";
  const auto write = [=](Builder& build, Node bare) {
    Node whole = weights;
    Tensor ones(DType::kFloat32, build.type(weights.inputs[1]).shape);
    std::ranges::fill(ones.values<float>(), 1);
    whole.inputs[1] = build.constant(ones);
    bare.inputs = {bare.inputs[0], build.add(std::move(whole), 1)[0]};
    bare.attributes.erase("alpha");
    const ValueId sums = through_grid(build, build.add(std::move(bare), 1)[0], carrier.step, DType::kInt16,
                                      carrier.zero_point);
    const int64_t rank = build.type(sums).rank();
    const Tensor scales = layer.by_channel(rank, [](const Filter& filter) { return filter.map.scale; });
    const Tensor biases = layer.by_channel(rank, [](const Filter& filter) { return filter.map.bias; });
    build.named(scaling);
    build.add("Add", {build.add("Mul", {sums, build.constant(scales)}), build.constant(biases)});
  };
  return {
      write, {product.name}, {{scaling, {"the model does not round these sums, so the host scales them"}}}};
}

}  // namespace

Edits carry_unrounded_results(const Analysis& analysis) { return CarrierSearch(analysis).run(); }

// Narrow inputs and weights give sums that 16 bits hold exactly. Those need no rounding behind them.
Edits carry_whole_sums(const Analysis& analysis) {
  const Constants& constants = analysis.constants();
  const Uses& uses = analysis.uses();
  Edits edits;
  for (const Node& node : analysis.graph().nodes) {
    if (!has_quantised_weights(constants, node) || is_whole_layer(constants, uses, node)) continue;
    const Node* grid = grid_behind(constants, uses, node.inputs[0]);
    const std::optional<LinearLayer> layer = linear_layer(constants, node);
    double step = 0;
    if (grid == nullptr || !layer ||
        accel::refusal_of([&] { step = constants.rounding(*grid).quantization.scale; }))
      continue;
    Range sums{0, 0};
    for (const Filter& filter : layer->filters) sums = hull(sums, filter.sums(analysis.range(layer->input)));
    if (sums.max - sums.min > kCarrierSteps * step) continue;
    const Node& weights = analysis.graph().nodes[uses.producer(node.inputs[1])];
    edits[node.outputs[0]] = whole_sums(node, weights, *layer, carrier_from(sums.min, step));
  }
  return edits;
}

}  // namespace vtakit::grids
