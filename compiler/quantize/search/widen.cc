#include "compiler/quantize/search/widen.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/quantize/search/fewest.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::quantize {
namespace {

// Rough rates of a 16x16 array on a 64-bit bus. They only rank the upgrades.
constexpr double kLanes = 16;
constexpr double kBusBytes = 8;

// 16 bits for a grid, or 8 for a product's weights.
struct Upgrade {
  ValueId id = kNoValue;
  bool is_of_weights = false;
  double harm = 0;
  double cycles = 1;
};

double elements_of(const Graph& graph, ValueId id) {
  return static_cast<double>(element_count(graph.type(id).shape));
}

// A second plane of bytes is computed and stored, and then loaded and multiplied by each reader. A function
// of the tensor is part of the layer that computes it, and only takes more passes of the ALU.
double cycles_to_widen(const Graph& graph, const Rounding& rounding) {
  const double alu_pass = elements_of(graph, rounding.tensor) / kLanes;
  const double transfer = elements_of(graph, rounding.tensor) / kBusBytes;
  const auto is_function = [&](int reader) {
    const Node& node = graph.nodes[reader];
    return placement::is_element_wise(node) && !is_one_of(node, {"Add", "Mul", "Sub", "Sum"});
  };
  if (!rounding.layer.empty() && std::ranges::any_of(rounding.readers, is_function)) return 2 * alu_pass;

  double cycles = rounding.layer.empty() ? 0 : transfer;
  for (const int reader : rounding.readers) {
    const Node& node = graph.nodes[reader];
    if (ops::is_view(node) || is_one_of(node, {"Gather", "Slice", "Split", "Transpose"})) continue;
    const std::optional<Filters> filters = filters_of(graph, node);
    const bool is_depthwise = filters && filters->inputs == 1;
    cycles +=
        transfer + alu_pass +
        static_cast<double>(ops::multiply_adds(graph, node)) / (is_depthwise ? kLanes : kLanes * kLanes);
  }
  return cycles;
}

std::vector<Upgrade> upgrades_in_order_of_worth(const Diagnosis& diagnosis, const Harms& harms) {
  const Graph& graph = diagnosis.model.sized;
  std::vector<Upgrade> upgrades;
  std::map<ValueId, Upgrade> of_grids;
  for (const Rounding& rounding : diagnosis.roundings) {
    const Harm& harm = harms.at(rounding.tensor);
    const ValueId grid = diagnosis.model.plan.activations.at(rounding.tensor).grid_of;
    if (!diagnosis.widths.wide_grids.contains(grid)) {
      Upgrade& upgrade = of_grids.try_emplace(grid, Upgrade{.id = grid}).first->second;
      upgrade.harm += harm.tensor;
      if (!rounding.is_exact) upgrade.cycles += cycles_to_widen(graph, rounding);
    }
    if (rounding.layer.empty()) continue;
    const Node& head = graph.nodes[rounding.layer[0]];
    if (diagnosis.widths.narrow_weights.contains(head.outputs[0]))
      upgrades.push_back(
          {head.outputs[0], true, harm.weights, elements_of(graph, head.inputs[1]) / 2 / kBusBytes});
  }
  for (const auto& [grid, upgrade] : of_grids) upgrades.push_back(upgrade);
  std::ranges::stable_sort(upgrades, std::greater(),
                           [](const Upgrade& each) { return each.harm / each.cycles; });
  return upgrades;
}

Widths with_upgrades(Widths widths, std::span<const Upgrade> upgrades) {
  for (const Upgrade& upgrade : upgrades) {
    if (upgrade.is_of_weights) {
      widths.narrow_weights.erase(upgrade.id);
    } else {
      widths.wide_grids.insert(upgrade.id);
    }
  }
  return widths;
}

// A rounding that gains bits is taken to be exact. The caller checks the real widths.
Setting roundings_that_stay(const Plan& plan, const Widths& before, const Widths& after) {
  Setting setting = all_roundings(plan);
  std::erase_if(setting.tensors, [&](ValueId id) {
    return after.activation_bits(plan, id) > before.activation_bits(plan, id);
  });
  std::erase_if(setting.weights, [&](ValueId id) { return after.weight_bits(id) > before.weight_bits(id); });
  return setting;
}

}  // namespace

Setting lasting_roundings(const Plan& plan, const Widths& widths) {
  Widths widest;
  for (const auto& [id, activation] : plan.activations) widest.wide_grids.insert(activation.grid_of);
  return roundings_that_stay(plan, widths, widest);
}

std::optional<Widths> widen(const Diagnosis& diagnosis, const Harms& harms, std::vector<Tried>& tried) {
  const std::vector<Upgrade> upgrades = upgrades_in_order_of_worth(diagnosis, harms);
  if (upgrades.empty()) return std::nullopt;
  const auto noise_after = [&](std::span<const Upgrade> chosen) {
    const Widths widths = with_upgrades(diagnosis.widths, chosen);
    const double noise =
        diagnosis.switchboard.noise(roundings_that_stay(diagnosis.model.plan, diagnosis.widths, widths));
    tried.push_back({widths, noise});
    return noise;
  };
  const double least = noise_after(upgrades);
  if (least > diagnosis.limit) return std::nullopt;
  // The last fraction of a decibel would take nearly every upgrade, so the margin gives way first.
  const double goal =
      std::max(diagnosis.goal(), std::min(least * to_noise(-1), (least + diagnosis.limit) / 2));
  return with_upgrades(diagnosis.widths, fewest_that_reach(goal, upgrades, noise_after));
}

}  // namespace vtakit::quantize
