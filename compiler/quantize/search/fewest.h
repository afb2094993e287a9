// Finds how many of some remedies, each of which spares the outputs some noise, it takes to reach a goal.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

namespace vtakit::quantize {

// `remedies` are in order of worth, and each has the `harm` that it spares. `noise_after` measures a list of
// them. Returns at least one, and all if the goal is out of reach.
template <typename Remedy, typename Measure>
std::vector<Remedy> fewest_that_reach(double goal, std::vector<Remedy> remedies, const Measure& noise_after) {
  // Large harms do not add up, so the length of the list is found by measuring.
  size_t too_few = 0;
  size_t enough = remedies.size();
  std::optional<double> reached;
  while (enough - too_few > 1 + enough / 16) {
    const size_t middle = (too_few + enough) / 2;
    const double noise = noise_after(std::span<const Remedy>(remedies).first(middle));
    (noise <= goal ? enough : too_few) = middle;
    if (noise <= goal) reached = noise;
  }
  remedies.resize(enough);

  // Cheap remedies come early, and the last may have made them needless.
  double slack = goal - (reached ? *reached : noise_after(remedies));
  std::vector<Remedy> fewer = remedies;
  for (auto k = std::ssize(fewer) - 2; k >= 0; --k) {
    if (fewer[k].harm > slack) continue;
    slack -= fewer[k].harm;
    fewer.erase(fewer.begin() + k);
  }
  return fewer.size() < remedies.size() && noise_after(fewer) <= goal ? fewer : remedies;
}

}  // namespace vtakit::quantize
