#include "api/explore.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "api/compile.h"
#include "api/usage_error.h"
#include "compiler/frontend/read_model.h"
#include "explore/output.h"
#include "support/formats/json_input.h"
#include "support/text.h"

namespace vtakit::api {
namespace {

namespace fs = std::filesystem;

explore::SweepOptions sweep_options(const ExploreRequest& request) {
  if (request.seed < 0 || request.confirm < 0 || request.threads < 1)
    throw UsageError("seed and confirm take a whole number from 0 up, and threads one from 1 up");
  explore::SweepOptions sweep{.output = request.output,
                              .budget = request.budget,
                              .seed = static_cast<uint64_t>(request.seed),
                              .confirm = request.confirm,
                              .report_threads = request.threads,
                              .on_progress = request.on_progress};
  if (!request.energy.empty()) sweep.energy = from_json_file(request.energy, explore::energy_costs_from_json);
  return sweep;
}

explore::Space load_space(const ExploreRequest& request) {
  const std::optional<Board> board =
      request.board.empty() ? std::nullopt : std::optional(load_board(request.board));
  if (!request.space.empty())
    return from_json_file(request.space, [&](const Json& json) {
      return explore::Space(json, board, fs::path(request.space).parent_path());
    });
  if (!board) throw UsageError("explore needs --space, --board or both");
  return explore::Space::around(*board);
}

void require_inputs_kept(const ExploreRequest& request, const explore::Space& space) {
  const Paths replaced = explore::files_to_replace(request.output);
  if (replaced.empty()) return;
  Paths inputs(space.base_sources().begin(), space.base_sources().end());
  inputs.insert(inputs.end(), {request.space, request.board, request.energy});
  for (const std::string& model : request.models)
    std::ranges::copy(model_files(model), std::back_inserter(inputs));
  require_not_read(replaced, inputs);
}

ParsedModel open_uncompiled(const std::string& path) {
  require(!is_module_file(path), "{} is compiled for one config already; give the ONNX model", path);
  return read_model(path);
}

void require_known_inputs(const std::map<std::string, Shape>& shapes, std::span<const ParsedModel> sources) {
  std::set<std::string> inputs;
  for (const ParsedModel& source : sources) {
    for (const Value& input : source.inputs()) inputs.insert(input.name);
  }
  for (const auto& [name, shape] : shapes) {
    require(inputs.contains(name), "--shape {} names no input of any of the models; their inputs are: {}",
            name, join(std::vector(inputs.begin(), inputs.end()), ", "));
    with_context(name, [&] { element_count(shape); });
  }
}

struct SweepModels {
  std::vector<explore::Model> models;
  std::vector<explore::Argv> commands;  // for each, the `vtakit measure` that a cluster's worker runs
};

SweepModels open_sweep_models(const ExploreRequest& request) {
  std::vector<ParsedModel> sources;
  for (const std::string& path : request.models) {
    if (std::ranges::count(request.models, path) > 1) throw UsageError(path + " is given twice");
    sources.push_back(open_uncompiled(path));
  }
  require_known_inputs(request.shapes, sources);

  SweepModels opened;
  for (size_t index = 0; index < sources.size(); ++index) {
    const std::string& path = request.models[index];
    explore::Argv command{request.program, "measure", fs::absolute(path)};
    ImportOptions own;
    for (const Value& input : sources[index].inputs()) {
      const auto shape = request.shapes.find(input.name);
      if (shape == request.shapes.end()) continue;
      own.shapes.insert(*shape);
      command.push_back(fmt::format("--shape={}={}", input.name, format_shape(shape->second)));
    }
    opened.models.emplace_back(path, sources[index].import(own));
    opened.commands.push_back(std::move(command));
  }
  return opened;
}

}  // namespace

explore::Results explore(const ExploreRequest& request) {
  const explore::SweepOptions options = sweep_options(request);
  const explore::Space space = load_space(request);
  require_inputs_kept(request, space);
  const SweepModels opened = open_sweep_models(request);
  return explore::sweep(opened.models, space, options,
                        request.cluster
                            ? explore::cluster_workers(opened.models, opened.commands, request.cluster)
                            : explore::local_workers(opened.models, request.threads));
}

std::string measure(const std::string& model, const std::map<std::string, Shape>& shapes,
                    std::span<const std::string> points, bool on_rtl) {
  const explore::Model prepared(model, open_uncompiled(model).import({.shapes = shapes}));
  std::string lines;
  for (const std::string& point : points)
    lines += with_context("--point", [&] { return explore::measure_as_text(prepared, point, on_rtl); });
  return lines;
}

}  // namespace vtakit::api
