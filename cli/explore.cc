// vtakit explore, which sweeps a design space, and vtakit measure, which is a cluster worker's share of that.
#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/compile_flags.h"
#include "cli/status_line.h"
#include "cli/sweep_summary.h"
#include "compiler/frontend/read_model.h"
#include "explore/output.h"
#include "explore/remote.h"
#include "runtime/exec/thread_pool.h"
#include "support/formats/json_input.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace vtakit::cli {
namespace {

namespace fs = std::filesystem;

struct ExploreArguments {
  std::vector<std::string> models;
  std::string space;
  std::string output;
  std::string board;
  std::string energy;
  std::string scheduler;
  int64_t threads = runtime::available_threads();
  int64_t budget = 0;
  int64_t seed = 0;
  int64_t confirm = 0;
  CompileFlags compile;
};

class ProgressLine {
 public:
  void show(const explore::Progress& progress) {
    const int64_t measured = progress.done - progress.resumed;
    if (measured == 0) stopwatch_ = {};
    std::string text = fmt::format("{} of {} {}", with_commas(progress.done), with_commas(progress.total),
                                   progress.on_rtl ? "run on the RTL" : "measured");
    if (measured > 0)
      text += fmt::format(", about {:.0f} s to go",
                          stopwatch_.seconds() / measured * (progress.total - progress.done));
    line_.show(text);
  }

 private:
  StatusLine line_;
  Stopwatch stopwatch_;
};

explore::SweepOptions sweep_options(const ExploreArguments& options) {
  explore::SweepOptions sweep{.output = options.output,
                              .seed = static_cast<uint64_t>(options.seed),
                              .confirm = options.confirm,
                              .report_threads = options.threads};
  if (!options.board.empty()) sweep.board = load_board(options.board);
  if (!options.energy.empty()) sweep.energy = from_json_file(options.energy, explore::energy_costs_from_json);
  if (options.budget > 0) sweep.budget = options.budget;
  return sweep;
}

explore::Space load_space(const ExploreArguments& options, const std::optional<Board>& board) {
  if (!options.space.empty())
    return from_json_file(options.space, [&](const Json& json) {
      return explore::Space(json, board, fs::path(options.space).parent_path());
    });
  if (!board) throw UsageError("explore needs --space, --board or both");
  return explore::Space::around(*board);
}

void require_inputs_kept(const ExploreArguments& options, const explore::Space& space) {
  const Paths replaced = explore::files_at_stake(options.output);
  if (replaced.empty()) return;
  Paths inputs(space.base_sources().begin(), space.base_sources().end());
  inputs.insert(inputs.end(), {options.space, options.board, options.energy});
  for (const std::string& model : options.models)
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
  }
}

struct SweepModels {
  std::vector<explore::Model> models;
  std::vector<explore::Words> commands;  // for each, the `vtakit measure` that a cluster's worker runs
};

// A shape applies to the models that have an input of its name.
SweepModels open_sweep_models(const ExploreArguments& options) {
  const std::map<std::string, Shape> shapes = given_shapes(options.compile);
  std::vector<ParsedModel> sources;
  for (const std::string& path : options.models) {
    if (std::ranges::count(options.models, path) > 1) throw UsageError(path + " is given twice");
    sources.push_back(open_uncompiled(path));
  }
  require_known_inputs(shapes, sources);

  SweepModels opened;
  for (size_t index = 0; index < sources.size(); ++index) {
    const std::string& path = options.models[index];
    explore::Words command{fs::read_symlink("/proc/self/exe"), "measure", fs::absolute(path)};
    ImportOptions own;
    for (const Value& input : sources[index].inputs()) {
      const auto shape = shapes.find(input.name);
      if (shape == shapes.end()) continue;
      own.shapes.insert(*shape);
      command.push_back(fmt::format("--shape={}={}", input.name, format_shape(shape->second)));
    }
    opened.models.emplace_back(path, sources[index].import(own));
    opened.commands.push_back(std::move(command));
  }
  return opened;
}

explore::Workers choose_workers(const ExploreArguments& options, const SweepModels& opened) {
  if (options.scheduler.empty()) return explore::local_workers(opened.models, options.threads);
  return explore::dask_workers(opened.models, opened.commands, options.scheduler);
}

void explore_space(const ExploreArguments& options) {
  explore::SweepOptions sweep = sweep_options(options);
  const explore::Space space = load_space(options, sweep.board);
  require_inputs_kept(options, space);
  const SweepModels opened = open_sweep_models(options);

  explore::Progress scheduling;
  const explore::Results results = [&] {
    ProgressLine line;
    sweep.on_progress = [&](const explore::Progress& progress) {
      line.show(progress);
      if (!progress.on_rtl) scheduling = progress;
    };
    return explore::sweep(opened.models, space, sweep, choose_workers(options, opened));
  }();
  print_sweep_summary(options.output, results, scheduling);
}

struct MeasureOptions {
  std::string model;
  std::vector<std::string> points;
  bool on_rtl = false;
  CompileFlags compile;
};

void measure(const MeasureOptions& options) {
  const explore::Model model(options.model, shape_importer(options.compile)(open_uncompiled(options.model)));
  for (const std::string& point : options.points) {
    fmt::print("{}", with_context("--point",
                                  [&] { return explore::measure_as_text(model, point, options.on_rtl); }));
  }
}

}  // namespace

Command explore_command() {
  const auto options = std::make_shared<ExploreArguments>();
  return {
      .name = "explore",
      .summary = "Find the best accelerator configs for some models",
      .example = "vtakit explore model.onnx --board pynq-z1 --budget 20 --output sweep",
      .flags = {{"MODEL", &options->models, "One or more ONNX files"},
                as_output({.usage = "-o,--output DIR",
                           .target = &options->output,
                           .help = "The results; a sweep resumes from what is there",
                           .required = true}),
                {"--space SPACE.json", &options->space,
                 "A config whose values may be lists; by default, one around the board's"},
                {"--board B", &options->board, "The board that designs must fit"},
                {"--budget N", &options->budget, "Search a space of more than N points, and measure only N"},
                {.usage = "--seed N",
                 .target = &options->seed,
                 .help = "Decides which points --budget tries",
                 .minimum = 0},
                {.usage = "--confirm N",
                 .target = &options->confirm,
                 .help = "Run each model's N fastest designs on the RTL",
                 .minimum = 0},
                {"--energy COSTS.json", &options->energy, "Picojoules for each kind of event"},
                {"--threads N", &options->threads, "By default, one for each processor"},
                {"--scheduler ADDRESS", &options->scheduler, "Measure on this Dask cluster"},
                shape_flag(options->compile)},
      .run = [options] { explore_space(*options); }};
}

Command measure_command() {
  const auto options = std::make_shared<MeasureOptions>();
  return {.name = "measure",
          .summary = "Print a model's raw counts on some configs, as explore's cluster workers do",
          .example = R"(vtakit measure model.onnx --point '{"LOG_BLOCK": 5}')",
          .flags = {{"MODEL", &options->model, "An ONNX file"},
                    {.usage = "--point JSON",
                     .target = &options->points,
                     .help = "A config, as JSON text",
                     .required = true},
                    {"--rtl", &options->on_rtl, "Count the cycles on the RTL"},
                    shape_flag(options->compile)},
          .run = [options] { measure(*options); }};
}

}  // namespace vtakit::cli
