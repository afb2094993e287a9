// Schedules as the JSON that researchers dump, edit and compile with. docs/compiler.md describes it.
#pragma once

#include <string>
#include <vector>

#include "compiler/vta/schedule/schedule.h"
#include "support/formats/json.h"

namespace vtakit::accel {

std::string write_schedules(const std::vector<LayerChoice>& choices);
std::vector<LayerChoice> read_schedules(const Json& json);

}  // namespace vtakit::accel
