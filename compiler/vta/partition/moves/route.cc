#include "compiler/vta/partition/moves/route.h"

#include <algorithm>
#include <set>

#include "compiler/vta/capabilities/constants.h"

namespace vtakit::placement {
namespace {

using accel::Offset;

// The longest run from `first` on, and short of `end`, that LOAD can follow.
Run run_from(const Route::Table& table, int64_t first, int64_t end, int64_t spacing, int64_t block) {
  Run run{first, spacing};
  for (int64_t at = first + spacing; at < end; at += spacing, ++run.count) {
    const Offset step = table[at] - table[at - spacing];
    if (run.count > 1 ? step != run.step : step < Offset{} || step.channels % block != 0) break;
    run.step = step;
  }
  return run;
}

// Two runs may both reach the position between them. The longer gets it, so that the inside of a padded image
// is one piece.
std::vector<Run> runs_with_spacing(const Route::Table& table, int64_t spacing, int64_t block, int64_t limit) {
  std::vector<Run> runs;
  const int64_t end = std::ssize(table);
  for (int64_t phase = 0; phase < spacing; ++phase) {
    for (int64_t at = phase; at < end && std::ssize(runs) <= limit; at += spacing * runs.back().count) {
      const Run run = run_from(table, at, end, spacing, block);
      const int64_t last = at + (run.count - 1) * spacing;
      const bool yields = run_from(table, last, end, spacing, block).count > run.count;
      runs.push_back(yields ? run_from(table, at, last, spacing, block) : run);
    }
  }
  return runs;
}

Route::Table evenly_spaced(int64_t count, Offset step) {
  Route::Table table;
  for (int64_t i = 0; i < count; ++i) table.push_back(step * i);
  return table;
}

bool turns_pixels_into_channels(const Route& route) {
  return std::ranges::any_of(route.channels, [](Offset it) { return it.pixels != 0; });
}

bool turns_channels_into_pixels(const Route& route) {
  return std::ranges::any_of(route.pixels, [](const Route::Table& table) {
    return std::ranges::any_of(table, [](Offset it) { return it.channels != 0; });
  });
}

}  // namespace

std::optional<accel::Part> part_along(const Route& route, accel::ActivationId whole) {
  for (int64_t channel = 0; channel < std::ssize(route.channels); ++channel) {
    if (route.channels[channel] != Offset{0, channel}) return std::nullopt;
  }
  std::array<Offset, 3> steps;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    const Run run = run_from(route.pixels[axis], 0, std::ssize(route.pixels[axis]), 1, 1);
    if (run.count != std::ssize(route.pixels[axis])) return std::nullopt;
    steps[axis] = run.step;
  }
  return accel::Part{whole, route.first, steps[0], steps[1], steps[2]};
}

bool exchanges_pixels_and_channels(const Route& route) {
  return turns_pixels_into_channels(route) && turns_channels_into_pixels(route);
}

bool is_short(const Route& route) {
  constexpr int64_t kMaxPixelsInOne = 16;
  std::set<int64_t> pixels;
  for (const Offset channel : route.channels) pixels.insert(channel.pixels);
  return std::ssize(pixels) <= (turns_channels_into_pixels(route) ? 1 : kMaxPixelsInOne);
}

std::vector<Run> runs_along(const Route::Table& table, int64_t block) {
  std::vector<Run> best;
  int64_t limit = kMaxPieces;
  for (int64_t spacing = 1; spacing <= std::min(limit, std::ssize(table)); ++spacing) {
    std::vector<Run> runs = runs_with_spacing(table, spacing, block, limit);
    if (std::ssize(runs) > limit) continue;
    limit = std::ssize(runs) - 1;
    best = std::move(runs);
  }
  refuse_unless(!best.empty(), "its pixels are scattered");
  return best;
}

std::optional<std::pair<Route, Route>> by_way_of(const Run& rows, const Route& route) {
  const Route::Table& wanted = route.pixels[1];
  Route there = route;
  there.first = route.first + wanted[rows.first];
  there.pixels[1] = evenly_spaced(rows.count, rows.step);

  const int64_t width = std::ssize(route.pixels[2]);
  Route onwards{.pixels = {evenly_spaced(std::ssize(route.pixels[0]), {rows.count * width}),
                           {},
                           evenly_spaced(width, {1})},
                .channels = evenly_spaced(std::ssize(route.channels), {0, 1})};
  for (const Offset row : wanted) {
    const auto found = std::ranges::lower_bound(there.pixels[1], row - wanted[rows.first]);
    if (found == there.pixels[1].end() || *found != row - wanted[rows.first]) return std::nullopt;
    const Offset start{(found - there.pixels[1].begin()) * width};
    if (onwards.pixels[1].empty()) onwards.first = start;
    onwards.pixels[1].push_back(start - onwards.first);
  }
  return std::pair{std::move(there), std::move(onwards)};
}

std::vector<Stretch> stretches_of(const Route::Table& channels) {
  std::vector<Stretch> stretches;
  for (const auto [pixel, channel] : channels) {
    auto known = std::ranges::find(stretches, pixel, &Stretch::pixel);
    if (known == stretches.end()) known = stretches.insert(known, {pixel, channel, channel});
    *known = {pixel, std::min(known->first, channel), std::max(known->last, channel)};
    refuse_unless(std::ssize(stretches) <= kMaxPieces, "its channels are scattered");
  }
  return stretches;
}

}  // namespace vtakit::placement
