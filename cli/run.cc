// vtakit run: a model or a module, on tensors from files.
#include <algorithm>
#include <memory>

#include "boards/board.h"
#include "cli/commands.h"
#include "cli/compile_flags.h"
#include "cli/execution.h"
#include "cli/flag_values.h"
#include "cli/input_files.h"
#include "cli/remote_run.h"
#include "cli/report_files.h"
#include "cli/waves.h"
#include "compiler/pipeline/specialize.h"
#include "driver/devices/open.h"
#include "runtime/module/device_choice.h"
#include "runtime/remote/address.h"
#include "support/stopwatch.h"
#include "support/table.h"
#include "support/text.h"

namespace vtakit::cli {
namespace {

struct RunArguments : RunFlags {
  std::string model;
  std::vector<std::string> inputs;
  std::string output;
  std::string labels;
  ReportFiles files;
  CompileFlags compile;
};

void check_device(const RunArguments& options) {
  std::vector<std::string> devices = device_names();
  devices.insert(devices.end(), {"cpu", "cuda"});
  const std::string& device = options.device;
  if (!options.waves.empty() && device != "rtl") throw UsageError("--waves needs --device rtl");
  if (remote::is_address(device)) return;
  require_choice("--device", device_kind(device), devices);
  if (!runtime::leaves_accelerator_out(device)) check_device_name(device);
}

struct Job {
  runtime::Module module;
  std::vector<Tensor> inputs;
  double compile_seconds = 0;
};

Job prepare(const RunArguments& options) {
  Job job;
  if (is_module_file(options.model)) {
    job.module = load_module(options.model, options.compile);
    if (const auto compiled_for = runtime::mismatch(job.module, options.device); !compiled_for.empty())
      fail("{} was compiled {}; for --device {}, give the ONNX model", options.model, compiled_for,
           options.device);
    job.inputs = fit_inputs(job.module.inputs,
                            read_inputs(job.module.inputs, options.inputs, options.compile.quantize));
    return job;
  }
  CompileFlags flags = for_device(options.compile, options.device);
  flags.target = target_for(options.device, flags.config);
  const Stopwatch stopwatch;
  job.module = compile_model(options.model, flags, [&](const ParsedModel& model) {
    const InputFiles files = read_inputs(input_ports(model), options.inputs, flags.quantize);
    job.inputs = fit_inputs(input_ports(model, files.tensors), files);
    return import_for(model, job.inputs);
  });
  job.compile_seconds = stopwatch.seconds();
  return job;
}

std::string first_values(const Tensor& tensor) {
  constexpr int64_t kShown = 6;
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.count(), kShown); ++i) {
    values.push_back(is_float(tensor.dtype()) ? fmt::format("{:.4g}", tensor.as_double(i))
                                              : std::to_string(tensor.as_int(i)));
  }
  return join(values, " ") + (tensor.count() > kShown ? " ..." : "");
}

// Writes the outputs into `folder`, if one is named, and returns a table of them.
std::string deliver(const runtime::Module& module, std::span<const Tensor> outputs,
                    const std::filesystem::path& folder) {
  if (!folder.empty()) runtime::write_outputs(folder, outputs);
  Table table({"output", "type", "file", "values"});
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string path = folder.empty() ? "" : runtime::output_file(folder, i).string();
    table.add_row({module.outputs[i].name, runtime::format_type(outputs[i].dtype(), outputs[i].shape()), path,
                   path.empty() ? first_values(outputs[i]) : ""});
  }
  return table.to_string();
}

void run(const RunArguments& options) {
  check_device(options);
  const std::vector<int64_t> labels =
      options.labels.empty() ? std::vector<int64_t>() : read_labels(options.labels);
  const Job job = prepare(options);
  dump_schedules(job.module, options.compile);

  ModelReport report(job.module);
  report.compile_seconds = job.compile_seconds;
  if (!options.compile.config.empty()) report.run_on(resolve_config(options.compile.config));
  std::vector<Tensor> outputs;
  recording_waves(options.waves, [&](const DeviceOpener& open) {
    outputs = with_context(options.model, [&] { return Executor(options, open).run(job.inputs, report); });
  });
  if (!labels.empty()) {
    report.run->labelled = std::ssize(labels);
    report.run->correct = with_context(options.labels, [&] { return count_correct(outputs.at(0), labels); });
  }
  const std::string output_table = deliver(job.module, outputs, options.output);
  write_report_files(options.files, report, options.model, options.compile.config);
  fmt::print("{}\n{}", to_string(report), output_table);
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunArguments>();
  return {
      .name = "run",
      .summary = "Run an ONNX model or a module",
      .example = "vtakit run model.onnx --input x.npy --labels y.npy --output results",
      .flags = with_compile_flags(
          {model_flag("MODEL", options->model, "An ONNX file, a graph that OneFlow saved, or a module"),
           with_files({"-i,--input [NAME=]FILE", &options->inputs,
                       "Samples: a .npy, .npz, ONNX .pb, PNG or JPEG file, or a folder"},
                      sample_files),
           with_files(
               as_output({"-o,--output DIR", &options->output, "Write the Kth output to DIR/output_K.npy"}),
               [](const std::filesystem::path& folder) {
                 return existing_files(runtime::run_folder(folder));
               }),
           {"--device D", &options->device,
            "sim (the default), rtl, uio[:OVERLAY.dtbo], xrt:FILE.xclbin, ssh://USER@HOST, or cpu or cuda "
            "for no accelerator"},
           {"--labels Y.npy", &options->labels, "The right classes, for the top-1 accuracy"},
           {"--verify", &options->verify,
            "Check for races, and each accelerated layer against the exact result"},
           {"--threads N", &options->threads, "By default, one for each processor"},
           {"--repeat N", &options->repeat, "Do the whole run N times, and report the fastest"},
           report_flag(options->files),
           trace_flag(options->files),
           as_output({"--waves FILE", &options->waves, "On rtl, write the signals as FST"})},
          options->compile),
      .run = [options] { run(*options); }};
}

}  // namespace vtakit::cli
