#include "api/compile.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "api/usage_error.h"
#include "compiler/frontend/source/source.h"
#include "compiler/pipeline/specialize.h"
#include "compiler/vta/stored/schedule_file.h"
#include "runtime/module/device_choice.h"
#include "runtime/module/module_file.h"
#include "runtime/remote/remote.h"
#include "support/formats/json_input.h"

namespace vtakit::api {
namespace {

// Checks the form of the schedules, so that a slip is named with its line.
Json read_schedule_file(const std::filesystem::path& path) {
  return from_json_file(path, [](const Json& json) {
    accel::read_schedules(json);
    return json;
  });
}

CompileOptions compile_options(const CompileRequest& request) {
  if (!request.use_accelerator && !(request.pins.empty() && request.schedules.empty()))
    throw UsageError("--pin and --schedules concern the accelerator, which --device cpu and cuda leave out");
  CompileOptions options{.config = request.hardware.config,
                         .use_accelerator = request.use_accelerator,
                         .placement = {.pins = request.pins},
                         .use_gpu = request.use_gpu};
  if (const std::optional<Board>& board = request.hardware.board) {
    options.target = board->host.target;
    options.host = board->host;
  }
  if (!request.target.empty()) options.target = request.target;
  return options;
}

// `inputs` says whose rows interact. The module remembers that, and the model's preprocessing.
runtime::Module compile_imported(ParsedModel model, Graph graph, std::span<const runtime::Port> inputs,
                                 const CompileRequest& request) {
  CompileOptions options = compile_options(request);
  const Json schedules = request.schedules.empty() ? Json() : read_schedule_file(request.schedules);
  if (!request.schedules.empty()) options.placement.schedules = &schedules;
  const std::string sources =
      model.name() + (request.schedules.empty() ? "" : " with " + request.schedules.string());
  const Texts notes = model.source().notes;
  // The parsed file ends with this statement, before compiling takes its memory.
  const std::optional<Preprocessing> preprocessing = remembered_preprocessing(ParsedModel(std::move(model)));

  runtime::Module module = with_context(sources, [&] { return vtakit::compile(std::move(graph), options); });
  for (size_t i = 0; i < inputs.size(); ++i) module.inputs[i].rows_interact = inputs[i].rows_interact;
  module.notes.insert(module.notes.end(), notes.begin(), notes.end());
  if (preprocessing) remember_preprocessing(module, *preprocessing);
  return module;
}

}  // namespace

CompileRequest for_device(CompileRequest request, const std::string& device) {
  if (device == "cpu" && request.use_gpu)
    throw UsageError("the device cpu runs all of a model on the CPU; for the GPU, give the device cuda");
  request.use_gpu |= device == "cuda";
  request.use_accelerator = !runtime::leaves_accelerator_out(device);
  request.target = "host";
  if (remote::is_address(device)) {
    const remote::Address address = remote::parse_address(device);
    request.target =
        request.hardware.board ? request.hardware.board->host.target : remote::ask_target(address);
  }
  return request;
}

runtime::Module compile(ParsedModel model, const std::map<std::string, Shape>& shapes,
                        const CompileRequest& request) {
  for (const auto& [name, shape] : shapes) with_context(name, [&] { element_count(shape); });
  Graph graph = model.import({.shapes = shapes});
  std::vector<runtime::Port> inputs = input_ports(model);
  if (rows_interact(model, graph)) mark_interacting_rows(model, inputs);
  return compile_imported(std::move(model), std::move(graph), inputs, request);
}

runtime::Module compile_for(ParsedModel model, const RunInputs& inputs, const CompileRequest& request) {
  Graph graph = import_for(model, inputs.example());
  const std::vector<runtime::Port> ports = input_ports(model);
  return compile_imported(std::move(model), std::move(graph), ports, request);
}

bool is_module_file(const std::filesystem::path& path) {
  std::array<char, 8> start{};
  std::error_code ignored;
  // Looking into a pipe would use it up.
  if (std::filesystem::is_regular_file(path, ignored)) std::ifstream(path).read(start.data(), start.size());
  return runtime::is_module(std::as_bytes(std::span(start))) || path.extension() == ".vta";
}

}  // namespace vtakit::api
