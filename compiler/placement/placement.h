// Decides what runs on the accelerator, and rewrites the graph around the launches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/vta/emit/program.h"
#include "support/formats/json.h"

namespace vtakit::placement {

// A launch's node has the attribute "index", into Program::launches. Its inputs and outputs follow that
// Launch's lists: tensors of one sample, each of rows * row_bytes bytes.
inline constexpr std::string_view kLaunchOp = "vta.Launch";

class FilterCache;

struct Options {
  // By layer name: "cpu", "vta" or one of accel::strategy_names(). A pin that names no layer, or cannot be
  // met, is an error.
  std::map<std::string, std::string> pins;
  const Json* schedules = nullptr;
  // For one who places the same graph again and again.
  FilterCache* filters = nullptr;
};

// A line of the report: the nodes of one name.
struct Row {
  std::string name;
  std::string op;
  std::string device;    // "vta" or "cpu"
  std::string strategy;  // or "fused into NAME"; empty on the CPU, whose schedules are chosen later
  std::string reason;    // why it is on the CPU, or has a launch to itself
  int64_t macs = 0;      // the model's own, for one sample
  int64_t cycles = 0;
};

struct Placement {
  // Launches, and ordinary nodes for all the rest: packing and unpacking too.
  Graph graph;
  // The layers of the launches, and what they compile to.
  accel::Network network;
  accel::Program program;
  // In execution order. Each node of `graph` bears the name of one "cpu" row, except for the launches and
  // the dequantisation of constants. What takes no work, such as a Reshape between two layers, has no row.
  std::vector<Row> rows;

  // What a Verifier needs, to be stored with the module. Empty if there is no launch.
  Bytes verify_section() const;
};

// `graph` has been through simplify(). Subgraphs stay on the CPU.
Placement place(Graph graph, const Config& config, const Options& options = {});

}  // namespace vtakit::placement
