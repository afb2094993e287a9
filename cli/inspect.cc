// vtakit inspect: what is inside a model, a module or a recorded stream.
#include <memory>

#include "cli/commands.h"
#include "cli/compile_flags.h"
#include "cli/flag_values.h"
#include "cli/ir_listing.h"
#include "compiler/frontend/oneflow/saved_graph.h"
#include "driver/recorded_stream.h"
#include "hardware/isa/disassembler.h"
#include "report/model_report.h"
#include "support/byte_reader.h"
#include "support/table.h"
#include "support/terminal.h"
#include "support/text.h"

namespace vtakit::cli {
namespace {

namespace fs = std::filesystem;

struct InspectArguments {
  std::string file;
  bool graph = false;
  bool ptx = false;
  std::string ir;
  CompileFlags compile{.target = "host"};
};

void print_section(std::string_view title, const std::string& body) {
  fmt::print("== {}\n\n{}\n", title, body);
}

void inspect_stream(const fs::path& folder) {
  const RecordedStream stream = load_recorded_stream(folder);
  const std::vector<Instruction> program = stream.program();
  Table memory({"file", "role", ">address", ">bytes"});
  const auto add_images = [&](const std::vector<MemoryImage>& images, const std::string& role) {
    for (const MemoryImage& image : images) {
      memory.add_row(
          {image.file, role, std::to_string(image.address), with_commas(std::ssize(image.content))});
    }
  };
  add_images(stream.memory, "before the launch");
  add_images(stream.expect, "expected after it");
  print_section(fmt::format("Stream for {}", summarize(stream.config)), memory.to_string());
  print_section(fmt::format("Disassembly: {} instructions at {}", program.size(), stream.program_address),
                disassemble(program));
}

std::string format_interface(const runtime::Module& module) {
  Table table({"", "", ""});
  const auto add_ports = [&](const std::vector<runtime::Port>& ports, const std::string& role) {
    for (const runtime::Port& port : ports) {
      table.add_row({role, runtime::format_type(port.dtype, port.shape), port.name});
    }
  };
  add_ports(module.inputs, "input");
  add_ports(module.outputs, "output");
  return table.to_string();
}

std::string format_contents(const runtime::Module& module) {
  const runtime::Code& code = module.code;
  int64_t constant_bytes = 0;
  for (const Tensor& constant : module.constants) constant_bytes += std::ssize(constant.bytes());
  Table table({"", ">", ""});
  table.add_row({"code", format_bytes(std::ssize(code.elf)),
                 fmt::format("{} kernels for {} {}", code.kernels.size(), code.architecture,
                             join(code.features, " "))});
  if (uses_gpu(module)) {
    table.add_row({"PTX", format_bytes(std::ssize(module.gpu.ptx)),
                   fmt::format("{} kernels", module.gpu.kernels.size())});
    table.add_row({"GPU arena", format_bytes(module.functions[0].gpu_arena_bytes)});
  }
  table.add_row({uses_gpu(module) ? "constants" : "host constants", format_bytes(constant_bytes)});
  table.add_row({"host arena", format_bytes(module.functions[0].arena_bytes)});
  table.add_row(
      {"device image", format_bytes(std::ssize(module.accelerator.image)), "weights and instructions"});
  table.add_row(
      {"device window", format_bytes(module.accelerator.window_bytes), "the image, then activations"});
  return table.to_string();
}

std::string format_device_tensors(const runtime::Accelerator& accelerator) {
  Table table({">upload or download", ">address", ">rows", ">row bytes"});
  for (size_t index = 0; index < accelerator.tensors.size(); ++index) {
    const auto& [address, rows, row_bytes] = accelerator.tensors[index];
    table.add_row(
        {std::to_string(index), std::to_string(address), std::to_string(rows), std::to_string(row_bytes)});
  }
  return table.to_string();
}

void inspect_module(const runtime::Module& module) {
  print_section("Inputs and outputs", format_interface(module));
  print_section("Layers", to_string(ModelReport(module), true));
  print_section("Sizes", format_contents(module));
  for (size_t index = 0; index < module.functions.size(); ++index) {
    print_section(fmt::format("Memory plan and steps of function {}", index),
                  to_string(module.functions[index]));
  }
  const runtime::Accelerator& accelerator = module.accelerator;
  if (!accelerator.tensors.empty()) print_section("Device memory", format_device_tensors(accelerator));
  for (size_t index = 0; index < accelerator.launches.size(); ++index) {
    const runtime::Launch& launch = accelerator.launches[index];
    print_section(fmt::format("Disassembly of launch {}: {} instructions at {}", index,
                              launch.instruction_count, launch.program_address),
                  disassemble(decode_launch(accelerator, launch)));
  }
}

void inspect(const InspectArguments& options) {
  const fs::path path = options.file;
  if (!options.ir.empty()) require_choice("--ir", options.ir, {"layers", "tiles"});
  const int views = int{options.graph} + int{options.ptx} + int{!options.ir.empty()};
  if (views > 1) throw UsageError("--graph, --ir and --ptx each print one thing only; give one of them");

  std::error_code ignored;
  const bool is_oneflow_graph = fs::exists(path / oneflow::kGraphFile, ignored);
  const bool is_stream_folder = fs::is_directory(path, ignored) && !is_oneflow_graph;
  if (is_stream_folder || path.filename() == "case.json") {
    if (views > 0)
      throw UsageError(
          fmt::format("{} is a recorded stream; --graph, --ir and --ptx need a model", options.file));
    return inspect_stream(is_stream_folder ? path : fs::absolute(path).parent_path());
  }

  const bool is_compiled = api::is_module_file(path);
  if (is_compiled && (options.graph || !options.compile.config.empty())) {
    throw UsageError(
        fmt::format("{} is compiled already; --graph and --config need the ONNX model", options.file));
  }
  if (options.graph) {
    const ParsedModel model = load_model(path, options.compile.quantize);
    return fmt::print("{}", to_string(model.import({.shapes = given_shapes(options.compile)})));
  }
  const runtime::Module module =
      is_compiled ? load_module(path, options.compile) : compile_model(path, options.compile);
  dump_schedules(module, options.compile);
  if (!options.ir.empty()) {
    return with_context(options.file, [&] {
      fmt::print("{}", printable(options.ir == "layers" ? list_layers(module) : list_tiles(module)));
    });
  }
  if (!options.ptx) return inspect_module(module);
  require(!module.gpu.ptx.empty(), "{} has no code for a GPU; compile the model with --fallback cuda",
          options.file);
  fmt::print("{}", printable(as_text(module.gpu.ptx)));
}

}  // namespace

Command inspect_command() {
  const auto options = std::make_shared<InspectArguments>();
  return {
      .name = "inspect",
      .summary = "Show the layers, the memory plan and the instructions of a model, module or stream",
      .example = "vtakit inspect model.onnx --config classic | less",
      .flags = with_compile_flags(
          {model_flag("FILE", options->file, "An ONNX or TFLite file, a module, or a stream's folder"),
           {"--graph", &options->graph, "Print only a model's graph, as imported"},
           {"--ir layers|tiles", &options->ir, "Print only the accelerator's layers, or their tile programs"},
           {"--ptx", &options->ptx, "Print only the GPU's code"},
           shape_flag(options->compile)},
          options->compile),
      .run = [options] { inspect(*options); }};
}

}  // namespace vtakit::cli
