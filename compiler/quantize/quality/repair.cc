#include "compiler/quantize/quality/repair.h"

#include <algorithm>

#include "compiler/quantize/filters.h"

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
  explicit Repairer(const Diagnosis& diagnosis) : diagnosis_(diagnosis), graph_(diagnosis.graph) {
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      const Node& node = graph_.nodes[index];
      work_.push_back(host_work(graph_, node));
      if (is_product(node) && diagnosis.plan.quantizes(node)) products_.insert(node.name);
    }
  }

  Texts run(double goal) {
    Remedies remedies = in_order_of_worth(candidates());
    if (remedies.empty()) return {};
    // The search sees fewer samples, and may have missed the noisiest.
    goal *= std::min(1.0, noise_after({}) / diagnosis_.noise);

    // Large harms do not add up, so how many remedies it takes is measured.
    size_t too_few = 0;
    size_t enough = remedies.size();
    std::optional<double> reached;
    while (enough - too_few > 1) {
      const size_t middle = (too_few + enough) / 2;
      const double noise = noise_after(std::span(remedies).first(middle));
      (noise <= goal ? enough : too_few) = middle;
      if (noise <= goal) reached = noise;
    }
    remedies.resize(enough);

    const Remedies fewer = without_needless(remedies, goal - (reached ? *reached : noise_after(remedies)));
    return layers_of(fewer.size() < remedies.size() && noise_after(fewer) <= goal ? fewer : remedies);
  }

 private:
  Remedies candidates() const {
    Remedies remedies;
    for (const Rounding& rounding : diagnosis_.roundings) {
      if (rounding.is_exact) continue;
      auto first = rounding.layer.begin();
      // An offset that is added after the last product can stay in float alone, and the grid then spans only
      // what varies. If that is not enough, the next diagnosis will show it.
      if (rounding.readers.empty() && rounding.layer.size() > 1) {
        const auto offset = std::find_if(first + 1, rounding.layer.end(), [&](int node) {
          return is_one_of(graph_.nodes[node], {"Add", "Sub"});
        });
        if (offset != rounding.layer.end()) first = offset;
      }
      Remedy& remedy = remedies.emplace_back(Remedy{rounding.readers, diagnosis_.harms.of(rounding)});
      remedy.nodes.insert(first, rounding.layer.end());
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

  // Cheap remedies come early, and the last may have made them needless. `slack` is the noise to spare.
  static Remedies without_needless(Remedies remedies, double slack) {
    for (auto k = std::ssize(remedies) - 2; k >= 0; --k) {
      if (remedies[k].harm > slack) continue;
      slack -= remedies[k].harm;
      remedies.erase(remedies.begin() + k);
    }
    return remedies;
  }

  Texts layers_of(std::span<const Remedy> remedies) const {
    std::set<std::string> names;
    for (const Remedy& remedy : remedies) {
      for (const int node : remedy.nodes) names.insert(graph_.nodes[node].name);
    }
    return {names.begin(), names.end()};
  }

  double noise_after(std::span<const Remedy> remedies) {
    constexpr int64_t kRunsOfASearch = 16;
    Texts float_layers = layers_of(remedies);
    float_layers.insert(float_layers.end(), diagnosis_.float_layers.begin(), diagnosis_.float_layers.end());
    const Plan plan = make_plan(graph_, float_layers);
    Setting setting{.weights = plan.results};
    for (const auto& [id, activation] : plan.activations) setting.tensors.insert(id);
    return diagnosis_.switchboard.noise({&setting, 1}, "repair",
                                        affordable_samples(graph_, kRunsOfASearch, 16, 256))[0];
  }

  const Diagnosis& diagnosis_;
  const Graph& graph_;
  Reals work_;                      // For each node.
  std::set<std::string> products_;  // The layers that have a quantised one.
};

}  // namespace

Texts choose_float_layers(const Diagnosis& diagnosis, double goal) { return Repairer(diagnosis).run(goal); }

}  // namespace vtakit::quantize
