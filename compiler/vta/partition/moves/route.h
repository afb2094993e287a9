// How one activation's elements are found in another, and the pieces in which LOAD can fetch them.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/vta/ir/types.h"

namespace vtakit::placement {

// Each piece is a LOAD or a layer of its own. With more, the host is the better place, and a route is
// refused.
inline constexpr int64_t kMaxPieces = 256;

// Element (i, y, x, c) is at first + pixels[0][i] + pixels[1][y] + pixels[2][x] + channels[c].
struct Route {
  using Table = std::vector<accel::Offset>;  // starts at zero

  accel::Offset first;
  std::array<Table, 3> pixels;
  Table channels;

  bool operator==(const Route&) const = default;
};

// The part that a route leads through, if it has consecutive channels and one step for each axis.
std::optional<accel::Part> part_along(const Route& route, accel::ActivationId whole);

// The host does that better than copies can.
bool exchanges_pixels_and_channels(const Route& route);

// Whether a rule should ask for the route when it could leave its node to the CPU. That changes results, so
// it does not depend on the config.
bool is_short(const Route& route);

// Evenly spaced positions along an axis, whose elements are also evenly spaced in the source.
struct Run {
  int64_t first = 0;
  int64_t spacing = 1;
  int64_t count = 1;
  accel::Offset step;
};

// Covers the axis with few runs. Those of a DepthToSpace interleave.
std::vector<Run> runs_along(const Route::Table& table, int64_t block);

// If one run of rows has all that the others have, as when an image is padded: the route to those rows, and
// the one from there on. Together they take a piece for each run, in place of one for each pair of runs.
std::optional<std::pair<Route, Route>> by_way_of(const Run& rows, const Route& route);

// The channels that are wanted of one of the source's pixels.
struct Stretch {
  int64_t pixel = 0;
  int64_t first = 0;
  int64_t last = 0;
};

// In the order in which they are first wanted.
std::vector<Stretch> stretches_of(const Route::Table& channels);

}  // namespace vtakit::placement
