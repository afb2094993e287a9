#include "explore/search.h"

#include <algorithm>

#include "boards/fit.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit::explore {
namespace {

// A round ends early after this many useless draws in a row.
constexpr int kPatience = 5000;
// One draw in so many ignores the leaders.
constexpr int kRandomShare = 8;
// On a full board one setting can grow only if others shrink.
constexpr int kMostAxesMoved = 3;

}  // namespace

std::vector<Coordinates> Search::propose(int64_t count, std::span<const Coordinates> leaders) {
  std::vector<Coordinates> points;
  if (space_.start() && accept(*space_.start())) points.push_back(*space_.start());
  for (int misses = 0; std::ssize(points) < count && misses < kPatience; ++misses) {
    Coordinates point = leaders.empty() || below(kRandomShare) == 0 ? anywhere() : near(leaders);
    if (!accept(point)) continue;
    points.push_back(std::move(point));
    misses = 0;
  }
  return points;
}

Coordinates Search::anywhere() {
  Coordinates point;
  for (const Axis& axis : space_.axes()) point.push_back(below(axis.labels.size()));
  return point;
}

Coordinates Search::near(std::span<const Coordinates> leaders) {
  // Each nested draw leans further towards the front of the list.
  Coordinates point = leaders[below(1 + below(1 + below(leaders.size())))];
  for (int moves = 1 + below(kMostAxesMoved); moves > 0; --moves) {
    const int axis = below(point.size());
    const int last = static_cast<int>(space_.axes()[axis].labels.size()) - 1;
    point[axis] = std::clamp(point[axis] + 2 * below(2) - 1, 0, last);
  }
  return point;
}

bool Search::accept(const Coordinates& point) {
  if (!seen_.insert(point).second) return false;
  std::string objection;
  try {
    const Config config = space_.config_at(point);
    if (const auto board = space_.board_at(point)) objection = join(fit_problems(config, *board), "; ");
  } catch (const Error& error) {
    objection = error.what();
  }
  if (first_objection_.empty()) first_objection_ = objection;
  return objection.empty();
}

}  // namespace vtakit::explore
