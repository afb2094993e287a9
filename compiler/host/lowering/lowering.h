// Turns a placed graph into a module: kernels, fusion, schedules, explicit memory, and machine code.
#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/graph/graph.h"
#include "compiler/host/llvm/target.h"
#include "compiler/vta/emit/program.h"
#include "runtime/module/module.h"

namespace vtakit::lowering {

struct Options {
  codegen::Target target;
  bool use_gpu = false;
  std::set<std::string> pinned_to_cpu;  // Names of layers.
};

// How the nodes of one name are computed.
struct Outcome {
  std::string strategy;
  bool uses_cpu = false;       // For any of them, or of the nodes in their subgraphs.
  std::string why_not_on_gpu;  // If one was asked for, and the layer is not pinned.
};

struct Lowered {
  runtime::Module module;                   // Without its report and its attachments.
  std::map<std::string, Outcome> outcomes;  // Names whose nodes take no step are absent.
};

// `program` holds the launches that the graph's nodes refer to.
Lowered lower(Graph graph, accel::Program program, const Config& config, const Options& options);

}  // namespace vtakit::lowering
