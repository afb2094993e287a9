#include "compiler/quantize/search/repair.h"

#include <algorithm>

#include "compiler/host/cost/host_cost.h"
#include "compiler/ops/operators.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/search/fewest.h"
#include "compiler/quantize/search/widen.h"

namespace vtakit::quantize {
namespace {

// Nodes whose staying in float does away with a rounding.
struct Remedy {
  std::set<int> nodes;
  double harm = 0;
};

using Remedies = std::vector<Remedy>;

class Repairer {
 public:
  Repairer(const Diagnosis& diagnosis, const Texts& float_layers)
      : diagnosis_(diagnosis),
        graph_(diagnosis.model.sized),
        float_layers_(float_layers),
        lasting_(lasting_roundings(diagnosis.model.plan, diagnosis.widths)) {
    const HostProcessor host = default_host();
    for (const Node& node : graph_.nodes) {
      work_.push_back(ops::is_view(node) ? 0 : 1e6 * host_milliseconds(count_host_work(graph_, node), host));
      if (is_product(node) && diagnosis.model.plan.quantizes(node)) products_.insert(node.name);
    }
  }

  Texts run() {
    const Remedies remedies = in_order_of_worth(candidates());
    if (remedies.empty()) return {};
    return layers_of(fewest_that_reach(diagnosis_.goal(), remedies,
                                       [&](std::span<const Remedy> chosen) { return noise_after(chosen); }));
  }

 private:
  Remedies candidates() const {
    const Harms harms = measure_harms(graph_, diagnosis_.roundings, lasting_, {}, diagnosis_.switchboard);
    Remedies remedies;
    for (const Rounding& rounding : diagnosis_.roundings) {
      if (rounding.is_exact) continue;
      const double harm = harms.at(rounding.tensor).total();
      auto first = rounding.layer.begin();
      // What more bits can spare needs no remedy, which leaves the layer's weights.
      if (!lasting_.tensors.contains(rounding.tensor)) {
        if (harm > 0) remedies.push_back({{first, rounding.layer.end()}, harm});
        continue;
      }
      // An offset that is added after the last product can stay in float alone, and the grid then spans only
      // what varies. If that is not enough, the next diagnosis will show it.
      if (rounding.readers.empty() && rounding.layer.size() > 1) {
        const auto offset = std::find_if(first + 1, rounding.layer.end(), [&](int node) {
          return is_one_of(graph_.nodes[node], {"Add", "Sub"});
        });
        if (offset != rounding.layer.end()) first = offset;
      }
      remedies.emplace_back(Remedy{rounding.readers, harm}).nodes.insert(first, rounding.layer.end());
    }
    return remedies;
  }

  double added_work(const Remedy& remedy, const std::set<int>& in_float) const {
    double work = 0;
    for (const int node : remedy.nodes) work += in_float.contains(node) ? 0 : work_[node];
    return work;
  }

  // Each remedy makes its neighbours cheaper, since they share nodes. Those that would leave no product to
  // quantise are dropped.
  Remedies in_order_of_worth(Remedies rest) const {
    Remedies ordered;
    std::set<int> in_float;
    std::set<std::string> products = products_;
    while (!rest.empty()) {
      const auto best = std::ranges::max_element(
          rest, {}, [&](const Remedy& remedy) { return remedy.harm / (1 + added_work(remedy, in_float)); });
      std::set<std::string> left = products;
      for (const int node : best->nodes) left.erase(graph_.nodes[node].name);
      if (!left.empty()) {
        products = std::move(left);
        in_float.insert(best->nodes.begin(), best->nodes.end());
        ordered.push_back(*best);
      }
      rest.erase(best);
    }
    return ordered;
  }

  Texts layers_of(std::span<const Remedy> remedies) const {
    std::set<std::string> names;
    for (const Remedy& remedy : remedies) {
      for (const int node : remedy.nodes) names.insert(graph_.nodes[node].name);
    }
    return {names.begin(), names.end()};
  }

  double noise_after(std::span<const Remedy> remedies) {
    Texts float_layers = layers_of(remedies);
    float_layers.insert(float_layers.end(), float_layers_.begin(), float_layers_.end());
    Setting setting = all_roundings(make_plan(graph_, float_layers));
    std::erase_if(setting.tensors, [&](ValueId id) { return !lasting_.tensors.contains(id); });
    std::erase_if(setting.weights, [&](ValueId id) { return !lasting_.weights.contains(id); });
    return diagnosis_.switchboard.noise(setting);
  }

  const Diagnosis& diagnosis_;
  const Graph& graph_;
  const Texts& float_layers_;
  Setting lasting_;
  Reals work_;                      // For each node, the host's nanoseconds.
  std::set<std::string> products_;  // The layers that have a quantised one.
};

}  // namespace

Texts choose_float_layers(const Diagnosis& diagnosis, const Texts& float_layers) {
  return Repairer(diagnosis, float_layers).run();
}

}  // namespace vtakit::quantize
