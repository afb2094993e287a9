// Finds a fast schedule for a layer, with no tuning runs.
#pragma once

#include <functional>
#include <map>

#include "compiler/vta/schedule/buffers.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Calls `visit` with each schedule that the search considers. All are legal.
void for_each_schedule(const Workload& workload,
                       const std::function<void(const Schedule&, const SlotSizes&)>& visit);

// Ranks all schedules by their estimated cost, then times the tile programs of the best few. Layers of the
// same shape share the answer.
class ScheduleSearch {
 public:
  // Gives a tile program's cycles.
  using Timer = int64_t (*)(const Config&, const TileProgram&);

  explicit ScheduleSearch(Timer time) : time_(time) {}

  // Some schedule must be legal.
  Schedule best_for(const Workload& workload);

 private:
  struct ShapeKey {
    std::vector<Axis> rows;
    std::vector<Axis> columns;
    std::vector<int64_t> sizes;

    auto operator<=>(const ShapeKey&) const = default;
  };
  static ShapeKey shape_key(const Workload& workload);

  Timer time_;
  std::map<ShapeKey, Schedule> found_;
};

}  // namespace vtakit::accel
