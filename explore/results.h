// What a sweep finds: a row of figures for each point and model, and which rows are the best.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explore/costs.h"
#include "explore/space.h"

namespace vtakit::explore {

enum class Status : uint8_t { kOk, kInvalid, kFailed, kCpuOnly };
// As results.csv has them.
inline constexpr std::array<std::string_view, 4> kStatusNames{"ok", "invalid", "failed", "cpu_only"};

struct Row {
  Status status = Status::kInvalid;
  std::string reason;  // for any other status than kOk, or for not fitting
  Measurement measured;
  // For one hardware batch.
  double accelerator_ms = 0;
  double host_ms = 0;
  // For one sample.
  double sample_ms = 0;
  double energy_microjoules = 0;
  double array_use = 0;
  bool pareto = false;
  std::optional<int64_t> rtl_cycles;

  bool has_figures() const { return status == Status::kOk || status == Status::kCpuOnly; }
  std::string_view status_name() const { return kStatusNames[static_cast<size_t>(status)]; }
  double latency_ms() const { return accelerator_ms + host_ms; }
  double host_share() const { return latency_ms() > 0 ? host_ms / latency_ms() : 0; }
  // The timing model's, as a share of `rtl_cycles`.
  double rtl_error() const {
    return static_cast<double>(measured.cycles - rtl_cycles.value()) / static_cast<double>(*rtl_cycles);
  }
};

struct Point {
  Coordinates coordinates;
  std::optional<Config> config;  // none if it is invalid
  Resources resources;
  std::shared_ptr<const Board> board;  // null if it has none
  bool fits = false;                   // any valid config does, without a board
  std::vector<Row> rows;               // for each model
};

// What turns measurements into figures.
struct Assumptions {
  HostProcessor host;  // of a point without a board
  EnergyCosts energy;
};

// A point's number is its index.
struct Results {
  std::vector<Axis> axes;
  std::vector<std::string> models;
  Assumptions assumptions;
  std::vector<Point> points;
  std::vector<std::string> notes;  // the space's

  std::vector<std::string> settings_of(const Point& point) const;
  const HostProcessor& host_of(const Point& point) const {
    return point.board ? point.board->host : assumptions.host;
  }
  // Each that some point has, once: "Digilent PYNQ-Z1 (xc7z020clg400-1)", "2 x Cortex-A9 at 650 MHz".
  std::vector<std::string> board_names() const;
  std::vector<std::string> host_names() const;
  // The points that fit and accelerate this model, the fastest first.
  std::vector<size_t> ranking(size_t model) const;
  // Among the points that fit and run every model, that with the lowest geometric mean of their times.
  std::optional<size_t> best_for_all() const;
};

// Its rows have no figures yet.
Point make_point(const Space& space, const Coordinates& coordinates, size_t models);
void fill_row(Row& row, const Point& point, const Measurement& measured, const Results& results);

// Marks each row that no other in its model's ranking beats in time, LUTs, DSPs or block RAM without losing
// in another of them.
void mark_pareto(Results& results);

}  // namespace vtakit::explore
