#include "explore/results.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "boards/fit.h"
#include "report/array_use.h"
#include "support/text.h"

namespace vtakit::explore {
namespace {

// Lower is better in each.
using Objectives = std::array<double, 4>;

Objectives objectives_of(const Point& point, double time) {
  const Resources& used = point.resources;
  return {time, static_cast<double>(used.luts), static_cast<double>(used.dsps), used.block_rams};
}

bool dominates(const Objectives& a, const Objectives& b) {
  return a != b && std::ranges::equal(a, b, std::less_equal{});
}

}  // namespace

std::vector<std::string> Results::settings_of(const Point& point) const {
  std::vector<std::string> labels;
  labels.reserve(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis)
    labels.push_back(axes[axis].labels[point.coordinates[axis]]);
  return labels;
}

std::vector<size_t> Results::ranking(size_t model) const {
  std::vector<size_t> numbers;
  for (size_t number = 0; number < points.size(); ++number) {
    if (points[number].fits && points[number].rows[model].status == Status::kOk) numbers.push_back(number);
  }
  std::ranges::stable_sort(numbers, {}, [&](size_t number) {
    return objectives_of(points[number], points[number].rows[model].sample_ms);
  });
  return numbers;
}

std::optional<size_t> Results::best_for_all() const {
  std::optional<std::pair<Objectives, size_t>> best;
  for (size_t number = 0; number < points.size(); ++number) {
    const Point& point = points[number];
    if (!point.fits || !std::ranges::all_of(point.rows, &Row::has_figures) ||
        std::ranges::count(point.rows, Status::kOk, &Row::status) == 0)
      continue;
    double log_time = 0;
    for (const Row& row : point.rows) log_time += std::log(row.sample_ms);
    const std::pair candidate(objectives_of(point, log_time), number);
    best = std::min(best.value_or(candidate), candidate);
  }
  return best ? std::optional(best->second) : std::nullopt;
}

std::vector<std::string> Results::board_names() const {
  std::set<std::string> names;
  for (const Point& point : points) {
    if (point.board) names.insert(fmt::format("{} ({})", point.board->title, point.board->part));
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> Results::host_names() const {
  std::set<std::string> names;
  for (const Point& point : points) {
    const HostProcessor& host = host_of(point);
    names.insert(fmt::format("{} x {} at {} MHz", host.cores, host.name, host.mhz));
  }
  return {names.begin(), names.end()};
}

Point make_point(const Space& space, const Coordinates& coordinates, size_t models) {
  Point point{.coordinates = coordinates, .board = space.board_at(coordinates)};
  std::string reason;
  try {
    point.config = space.config_at(coordinates);
    point.resources = estimate_resources(*point.config);
    const std::vector<std::string> problems =
        point.board ? fit_problems(*point.config, *point.board) : std::vector<std::string>();
    point.fits = problems.empty();
    if (!point.fits)
      reason = fmt::format("does not fit the {} ({})", point.board->name, join(problems, "; "));
  } catch (const Error& error) {
    reason = error.what();
  }
  point.rows.assign(models, {.reason = reason});
  return point;
}

void fill_row(Row& row, const Point& point, const Measurement& measured, const Results& results) {
  const Config& config = point.config.value();
  if (!measured.error.empty()) {
    row = {.status = Status::kFailed, .reason = measured.error};
    return;
  }
  row.status = measured.launches > 0 ? Status::kOk : Status::kCpuOnly;
  row.measured = measured;
  row.accelerator_ms = 1e-3 * measured.cycles / config.clock_mhz;
  row.host_ms = host_milliseconds(measured, config, results.host_of(point));
  row.sample_ms = row.latency_ms() / config.batch();
  row.energy_microjoules = energy_microjoules(measured, results.assumptions.energy) / config.batch();
  if (row.status == Status::kOk) {
    row.array_use = array_use(config, measured.useful_macs, config.batch(), measured.cycles);
  } else {
    row.reason =
        "no layer runs on the accelerator: vtakit compile gives each layer's reason, and says whether to "
        "quantise the model first";
  }
}

void mark_pareto(Results& results) {
  for (size_t model = 0; model < results.models.size(); ++model) {
    // A point can be dominated only by one ranked before it, and then also by one on the front.
    std::vector<Objectives> front;
    for (const size_t number : results.ranking(model)) {
      Row& row = results.points[number].rows[model];
      const Objectives own = objectives_of(results.points[number], row.sample_ms);
      row.pareto =
          std::ranges::none_of(front, [&](const Objectives& other) { return dominates(other, own); });
      if (row.pareto) front.push_back(own);
    }
  }
}

}  // namespace vtakit::explore
