#include "compiler/pipeline/compile.h"

#include <algorithm>

#include "compiler/host/lowering/lowering.h"
#include "compiler/ops/operators.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline/host_record.h"
#include "compiler/pipeline/quantizing_advice.h"
#include "compiler/vta/capabilities/constants.h"
#include "compiler/vta/stored/schedule_file.h"
#include "support/patterns.h"

namespace vtakit {
namespace {

template <typename Check>
void check_after(std::string_view pass, const Check& check) {
  with_context(fmt::format("internal error after {}", pass), check);
}

placement::Placement place_without_accelerator(Graph graph, const CompileOptions& options) {
  const std::string reason = options.use_gpu ? "the device is cuda" : "the device is cpu";
  std::vector<placement::Row> rows;
  std::map<std::string, size_t> row_of;
  for (const Node& node : graph.nodes) {
    const auto [entry, is_new] = row_of.try_emplace(node.name, rows.size());
    if (is_new)
      rows.push_back(
          {.name = node.name, .op = node.op, .device = runtime::DeviceKind::kCpu, .reason = reason});
    // A layer that became several nodes goes by the one that does its work.
    const int64_t macs = ops::multiply_adds(graph, node);
    if (macs > 0) rows[entry->second].op = node.op;
    rows[entry->second].macs += macs;
  }
  return {.graph = std::move(graph), .rows = std::move(rows)};
}

// A pin may name layers by a pattern. One that names a layer in full overrules those.
std::map<std::string, std::string> expand_pins(const Graph& graph,
                                               const std::map<std::string, std::string>& pins) {
  // Conversions are left out: they go with the layers beside them, and have no strategy.
  Texts layers;
  for (const Node& node : graph.nodes) {
    if (!placement::is_conversion(node)) layers.push_back(node.name);
  }
  std::map<std::string, std::string> expanded;
  for (const auto& [pattern, target] : pins) {
    for (const std::string& layer : expand_pattern(pattern, layers)) {
      if (layer == pattern) expanded[layer] = target;
      const std::string& earlier = expanded.try_emplace(layer, target).first->second;
      require(earlier == target || pins.contains(layer),
              "two pins match '{}', one to {} and one to {}; pin it by its full name", layer, earlier,
              target);
    }
  }
  return expanded;
}

lowering::Options lowering_options(const CompileOptions& options) {
  lowering::Options chosen{codegen::find_target(options.target), options.use_gpu};
  require(!options.use_gpu || chosen.target.architecture != codegen::Architecture::kArmv7,
          "CUDA has no driver for 32-bit ARM; for the target armv7, use --fallback cpu");
  for (const auto& [layer, pin] : options.placement.pins) {
    if (placement::parse_pin(pin).device == runtime::DeviceKind::kCpu) chosen.pinned_to_cpu.insert(layer);
  }
  return chosen;
}

std::vector<runtime::Layer> report_layers(const std::vector<placement::Row>& rows,
                                          const std::map<std::string, lowering::Outcome>& outcomes,
                                          const CompileOptions& options) {
  std::vector<runtime::Layer> layers;
  for (const placement::Row& row : rows) {
    layers.push_back(row);
    if (row.is_accelerated()) continue;
    // A view, or what folded into a constant, takes no step.
    const lowering::Outcome outcome =
        outcomes.contains(row.name) ? outcomes.at(row.name) : lowering::Outcome{"free"};
    runtime::Layer& layer = layers.back();
    layer.strategy = outcome.strategy;
    if (options.use_gpu && !outcome.uses_cpu) layer.device = runtime::DeviceKind::kCuda;
    if (!outcome.why_not_on_gpu.empty())
      layer.reason =
          (options.use_accelerator ? layer.reason + "; " : "") + "not on the GPU: " + outcome.why_not_on_gpu;
  }
  return layers;
}

}  // namespace

runtime::Module compile(Graph graph, CompileOptions options) {
  if (options.host) options.placement.host = &*options.host;
  check_after("import", [&] { verify(graph); });
  simplify(graph);
  options.placement.pins = expand_pins(graph, options.placement.pins);
  const lowering::Options for_lowering = lowering_options(options);
  const std::string advice = options.use_accelerator ? quantizing_advice(graph) : "";

  placement::Placement placed = options.use_accelerator
                                    ? placement::place(std::move(graph), options.config, options.placement)
                                    : place_without_accelerator(std::move(graph), options);
  check_after("placement", [&] { verify(placed.graph); });
  const HostRecord host{count_host_work(placed.graph), options.host.value_or(default_host())};
  prepare_for_cpu(placed.graph);

  std::map<std::string, Bytes> attachments;
  if (!placed.program.launches.empty()) {
    const std::string text = accel::write_schedules(placed.program.choices);
    const auto schedules = std::as_bytes(std::span(text));
    attachments[kSchedulesAttachment].assign(schedules.begin(), schedules.end());
    attachments[kVerifyAttachment] = placed.verify_section();
    placed.network = {};  // Frees its weights.
  }
  lowering::Lowered lowered =
      lowering::lower(std::move(placed.graph), std::move(placed.program), options.config, for_lowering);
  runtime::Module module = std::move(lowered.module);
  check_after("lowering", [&] { validate(module); });
  module.layers = report_layers(placed.rows, lowered.outcomes, options);
  if (!advice.empty()) module.notes.push_back(advice);
  module.attachments = std::move(attachments);
  attach_host_record(module, host);
  return module;
}

}  // namespace vtakit
