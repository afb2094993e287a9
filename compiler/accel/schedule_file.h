// Schedules as the JSON that researchers dump, edit and compile with. docs/compiler.md describes it.
#pragma once

#include <map>

#include "compiler/accel/schedule.h"
#include "support/formats/json.h"

namespace vtakit::accel {

// A file may give a layer's strategy without a schedule.
struct LayerChoice {
  std::string layer;
  std::string strategy;
  std::optional<Schedule> schedule;
};

std::string write_schedules(const std::vector<LayerChoice>& choices);
std::vector<LayerChoice> read_schedules(const Json& json);

}  // namespace vtakit::accel
