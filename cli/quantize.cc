// vtakit quantize: from a float model and typical inputs to a quantised one.
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/compile_flags.h"
#include "cli/report_files.h"
#include "compiler/frontend/read_model.h"
#include "report/html.h"
#include "runtime/exec/thread_pool.h"
#include "support/staged_files.h"
#include "support/table.h"
#include "support/terminal.h"
#include "support/text.h"

namespace vtakit::cli {
namespace {

struct QuantizeArguments {
  std::string model;
  std::string output;
  std::string report;
  int64_t threads = runtime::available_threads();
  QuantizeFlags quantize;
};

std::string format_db(double decibels) {
  return decibels == HUGE_VAL ? "exact" : fmt::format("{:.1f}", decibels);
}

// "16x8 > 8": input, weights, result.
std::string format_bits(const quantize::LayerNoise& layer) {
  return fmt::format("{}{} > {}", layer.input_bits,
                     layer.weight_bits ? fmt::format("x{}", *layer.weight_bits) : "", layer.result_bits);
}

std::string report_text(const QuantizeArguments& options, const quantize::Result& result) {
  const std::string json = quantize::to_json_text(result);
  return is_html(options.report)
             ? explore::render_page({{"title", options.model}, {"widths", Json::parse(json)}})
             : json;
}

void print_noise(const quantize::Result& result) {
  Table layers({"layer", "op", "bits", ">outputs' SNR (dB) with it alone", ">SNR of its result",
                ">of its input", ">of its weights"});
  for (const quantize::LayerNoise& layer : result.layers) {
    layers.add_row({layer.name, layer.op, format_bits(layer), format_db(layer.output_db),
                    format_db(layer.result_db), format_db(layer.input_db),
                    layer.weights_db ? format_db(*layer.weights_db) : ""});
  }
  Table outputs({"output", ">SNR (dB)"});
  for (const quantize::OutputNoise& output : result.outputs) {
    outputs.add_row({output.name, format_db(output.result_db)});
  }
  fmt::print("{}\n{}\n", layers.to_string(), outputs.to_string());
}

void quantize_to_file(const QuantizeArguments& options) {
  if (options.quantize.calibrate.empty()) throw UsageError("--calibrate is required");
  require(!api::is_module_file(options.model), "{} is a module; give the float model", options.model);

  const auto threads = static_cast<int>(std::min<int64_t>(options.threads, runtime::kMaxThreads));
  const quantize::Result result =
      quantize_model(read_model(options.model), options.quantize,
                     {.options = {.price_search = is_html(options.report), .threads = threads}});
  StagedFiles staged;
  staged.add(options.output, result.onnx);
  if (!options.report.empty()) staged.add(options.report, report_text(options, result));
  staged.commit();
  print_noise(result);
  for (const std::string& note : result.notes) fmt::print("{}\n\n", printable(note));
  fmt::print("Wrote {} ({}), calibrated on {} {}.\n", options.output, format_bytes(std::ssize(result.onnx)),
             with_commas(result.samples), result.samples == 1 ? "sample" : "samples");
}

}  // namespace

Command quantize_command() {
  const auto options = std::make_shared<QuantizeArguments>();
  return {.name = "quantize",
          .summary = "Quantise a float model, and show the bits and the harm of each layer",
          .example = "vtakit quantize float.onnx --calibrate samples.npy -o int8.onnx",
          .flags = with_quantize_flags(
              {model_flag("MODEL", options->model, "An ONNX or TFLite file, or a graph that OneFlow saved"),
               as_output({.usage = "-o,--output OUT.onnx",
                          .target = &options->output,
                          .help = "The QDQ model",
                          .required = true}),
               {"--threads N", &options->threads,
                "By default, one for each processor. The file is the same for any."},
               as_output({"--report R.json|R.html", &options->report,
                          "Write the figures as JSON, or a page that plots accuracy against cycles"})},
              options->quantize),
          .run = [options] { quantize_to_file(*options); }};
}

}  // namespace vtakit::cli
