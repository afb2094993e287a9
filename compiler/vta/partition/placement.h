// Decides what runs on the accelerator, and rewrites the graph around the launches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/vta/emit/program.h"
#include "runtime/module/layer.h"
#include "support/formats/json.h"

namespace vtakit {
struct HostProcessor;
}

namespace vtakit::placement {

// A launch's node has the attribute "index", into Program::launches. Its inputs and outputs follow that
// Launch's lists: tensors of one sample, each of rows * row_bytes bytes.
inline constexpr std::string_view kLaunchOp = "vta.Launch";

class FilterCache;

using runtime::DeviceKind;

// The user's choice for a layer.
struct Pin {
  DeviceKind device = DeviceKind::kVta;
  std::string strategy;  // empty leaves the choice to the back end
};

// From "cpu", "vta" or a strategy's name, and back.
Pin parse_pin(const std::string& target);
std::string to_string(const Pin& pin);

struct Options {
  // By layer name: "cpu", "vta" or one of accel::strategy_names(). A pin that names no layer, or cannot be
  // met, is an error.
  std::map<std::string, std::string> pins;
  const Json* schedules = nullptr;
  // For one who places the same graph again and again.
  FilterCache* filters = nullptr;
  const HostProcessor* host = nullptr;  // whose time counts; or default_host()
};

// A line of the report, for the nodes of one name. The host's strategies are chosen later.
using Row = runtime::Layer;

struct Placement {
  // Launches, and ordinary nodes for all the rest: packing and unpacking too.
  Graph graph;
  // The layers of the launches, and what they compile to.
  accel::Network network;
  accel::Program program;
  // In execution order. Each node of `graph` bears the name of one CPU row, except for the launches and
  // the dequantisation of constants. What takes no work, such as a Reshape between two layers, has no row.
  std::vector<Row> rows;

  // What a stored::Verifier needs, to be stored with the module. Empty if there is no launch.
  Bytes verify_section() const;
};

// `graph` has been through simplify(). Subgraphs stay on the CPU.
Placement place(Graph graph, const Config& config, const Options& options = {});

}  // namespace vtakit::placement
