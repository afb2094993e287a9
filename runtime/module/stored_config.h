// A config within a stored record has the form of a config file.
#pragma once

#include <nlohmann/json.hpp>

#include "hardware/config/config.h"

namespace vtakit {

inline Json to_stored(const Config& config) { return config_to_json(config); }
inline void from_stored(const Json& json, Config& config) { config = config_from_json(json); }

}  // namespace vtakit
