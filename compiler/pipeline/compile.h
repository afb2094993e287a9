// The compiler from end to end: simplify, place, lower.
#pragma once

#include <optional>
#include <string>

#include "compiler/graph/graph.h"
#include "compiler/host/cost/host_cost.h"
#include "compiler/vta/partition/placement.h"
#include "runtime/module/module.h"

namespace vtakit {

// The attachments of a module with launches: what a stored::Verifier takes, and the schedules as JSON.
inline constexpr const char* kVerifyAttachment = "verify";
inline constexpr const char* kSchedulesAttachment = "schedules";

struct CompileOptions {
  Config config = modern_config();
  bool use_accelerator = true;
  std::string target = "host";  // For codegen::find_target.
  placement::Options placement;
  bool use_gpu = false;               // For what the accelerator does not take.
  std::optional<HostProcessor> host;  // Whose time the module's reports estimate; or default_host()'s.
};

// The same graph and options give the same module. Move the graph in, so that its weights can be freed as
// they are packed.
runtime::Module compile(Graph graph, CompileOptions options = {});

}  // namespace vtakit
