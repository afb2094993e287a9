// Chooses which points of a large space to measure: some at random, and then neighbours of the best so far.
#pragma once

#include <random>
#include <set>
#include <span>

#include "explore/space.h"

namespace vtakit::explore {

// The same seed and leaders give the same points, on any machine.
class Search {
 public:
  // Only valid configs are proposed, and only those that fit their board, if they have one.
  Search(const Space& space, uint64_t seed) : space_(space), random_(seed) {}

  // Up to `count` new points; fewer when they are hard to find. Those early among `leaders` are favoured.
  std::vector<Coordinates> propose(int64_t count, std::span<const Coordinates> leaders);

  // Why the first point that was passed over is no use.
  const std::string& first_objection() const { return first_objection_; }

 private:
  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  Coordinates anywhere();
  Coordinates near(std::span<const Coordinates> leaders);
  bool accept(const Coordinates& point);

  const Space& space_;
  std::mt19937_64 random_;
  std::set<Coordinates> seen_;
  std::string first_objection_;
};

}  // namespace vtakit::explore
