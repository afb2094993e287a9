#include "cli/compile_flags.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "boards/board.h"
#include "cli/flag_values.h"
#include "cli/input_files.h"
#include "compiler/frontend/read_model.h"
#include "runtime/module/device_choice.h"
#include "runtime/module/module_file.h"

namespace vtakit::cli {
namespace {

Shape parse_shape(const std::string& text) {
  Shape shape = split_numbers<int64_t>(text, "x,");
  if (shape.empty() || std::ranges::min(shape) < 0) {
    throw UsageError(fmt::format("--shape takes sizes such as 1x3x224x224, not '{}'", text));
  }
  return shape;
}

}  // namespace

CompileFlags for_device(CompileFlags flags, const std::string& device) {
  if (device == "cpu" && flags.fallback == "cuda")
    throw UsageError("--device cpu runs all of a model on the CPU; for the GPU, write --device cuda");
  if (device == "cuda" && flags.fallback == "cpu") flags.fallback = "cuda";
  flags.use_accelerator = !runtime::leaves_accelerator_out(device);
  return flags;
}

std::vector<Flag> with_compile_flags(std::vector<Flag> flags, CompileFlags& target) {
  flags.insert(
      flags.end(),
      {{"--config C", &target.config,
        "A preset, a board or a JSON file; by default extended, or a module's own"},
       {"--fallback cpu|cuda", &target.fallback, "Where the layers run that the accelerator cannot"},
       {"--pin LAYER=cpu|vta|STRATEGY", &target.pins, "Overrule the compiler's choice for a layer"},
       {"--schedules FILE", &target.schedules, "Use these accelerator schedules"},
       as_output({"--dump-schedules FILE", &target.dump_schedules, "Write the accelerator schedules as JSON"},
                 /*may_replace=*/"--schedules")});
  return with_quantize_flags(std::move(flags), target.quantize);
}

Flag shape_flag(CompileFlags& target) {
  return {"--shape NAME=1x3x224x224", &target.shapes, "The shape of an input that has symbolic sizes"};
}

Flag model_flag(std::string usage, std::string& target, std::string help) {
  return with_files({std::move(usage), &target, std::move(help)}, model_files);
}

bool is_module_file(const std::filesystem::path& path) {
  std::array<char, 8> start{};
  std::error_code ignored;
  // Looking into a pipe would use it up.
  if (std::filesystem::is_regular_file(path, ignored)) std::ifstream(path).read(start.data(), start.size());
  return runtime::is_module(std::as_bytes(std::span(start))) || path.extension() == ".vta";
}

runtime::Module load_module(const std::filesystem::path& path, const CompileFlags& flags) {
  if (!flags.shapes.empty() || !flags.pins.empty() || !flags.schedules.empty() || flags.fallback != "cpu") {
    throw UsageError(
        fmt::format("{} is compiled already; --shape, --pin, --schedules and --fallback need the ONNX model",
                    path.string()));
  }
  if (flags.quantize != QuantizeFlags{.images = flags.quantize.images}) {
    throw UsageError(fmt::format("{} is compiled already; quantising needs the float model", path.string()));
  }
  return runtime::read_module(path);
}

std::map<std::string, Shape> given_shapes(const CompileFlags& flags) {
  std::map<std::string, Shape> shapes;
  for (const std::string& setting : flags.shapes) {
    const auto [name, sizes] = split_setting("--shape NAME=1x3x224x224", setting);
    shapes[name] = parse_shape(sizes);
  }
  return shapes;
}

Importer shape_importer(const CompileFlags& flags) {
  return [options = ImportOptions{.shapes = given_shapes(flags)}](const ParsedModel& model) {
    return model.import(options);
  };
}

runtime::Module compile_model(const std::filesystem::path& path, const CompileFlags& flags,
                              const Importer& import) {
  if (!flags.target.empty()) require_choice("--target", flags.target, {"host", "aarch64", "armv7"});
  require_choice("--fallback", flags.fallback, {"cpu", "cuda"});
  if (!flags.use_accelerator && !(flags.pins.empty() && flags.schedules.empty())) {
    throw UsageError("--pin and --schedules concern the accelerator, which --device cpu and cuda leave out");
  }
  CompileOptions options{.use_accelerator = flags.use_accelerator, .use_gpu = flags.fallback == "cuda"};
  for (const std::string& setting : flags.pins) {
    const auto [layer, choice] = split_setting("--pin LAYER=cpu|vta|STRATEGY", setting);
    options.placement.pins[layer] = choice;
  }
  if (!flags.config.empty()) {
    const auto [config, board] = resolve_config(flags.config);
    options.config = config;
    if (board) options.target = board->host.target;
    if (board) options.host = board->host;
  }
  if (!flags.target.empty()) options.target = flags.target;
  const Json schedules = flags.schedules.empty() ? Json() : read_schedule_file(flags.schedules);
  if (!flags.schedules.empty()) options.placement.schedules = &schedules;

  // A statement of its own, so that the parsed file is freed before compiling starts.
  Graph graph = import(load_model(path, flags.quantize));
  const std::string sources = path.string() + (flags.schedules.empty() ? "" : " with " + flags.schedules);
  return with_context(sources, [&] { return compile(std::move(graph), options); });
}

void dump_schedules(const runtime::Module& module, const CompileFlags& flags) {
  if (flags.dump_schedules.empty()) return;
  const auto schedules = module.attachments.find(kSchedulesAttachment);
  require(schedules != module.attachments.end(),
          "there are no schedules to dump: no layer is on the accelerator");
  write_file(flags.dump_schedules, schedules->second);
}

}  // namespace vtakit::cli
