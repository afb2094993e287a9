#include "cli/quantize_flags.h"

#include "cli/flag_values.h"
#include "cli/status_line.h"
#include "compiler/frontend/read_model.h"
#include "compiler/pipeline/specialize.h"
#include "runtime/exec/thread_pool.h"
#include "runtime/module/samples.h"

namespace vtakit::cli {
namespace {

std::string progress_bar(std::string_view pass, int64_t done, int64_t total) {
  constexpr int64_t kWidth = 30;
  return fmt::format("{:<10} [{:<{}}] {}/{}", pass, std::string(kWidth * done / total, '#'), kWidth, done,
                     total);
}

template <typename T>
std::vector<T> parse_numbers(std::string_view usage, const std::string& text, char separator, size_t most) {
  std::vector<T> numbers = split_numbers<T>(text, {&separator, 1});
  if (numbers.empty() || numbers.size() > most)
    throw UsageError(fmt::format("write {}, not '{}'", usage, text));
  return numbers;
}

ImageOptions image_options(const ImageFlags& flags) {
  ImageOptions options{.bgr = flags.bgr};
  if (!flags.resize.empty()) {
    const auto sides = parse_numbers<int64_t>("--resize 256 or --resize 480x640", flags.resize, 'x', 2);
    if (sides.size() == 1) options.shorter_side = sides[0];
    if (sides.size() == 2) options.size = {sides[0], sides[1]};
  }
  if (!flags.mean.empty())
    options.mean = parse_numbers<double>("--mean 123.7,116.3,103.5", flags.mean, ',', 4);
  if (!flags.deviation.empty()) {
    options.deviation = parse_numbers<double>("--std 58.4,57.1,57.4", flags.deviation, ',', 4);
  }
  return options;
}

quantize::Options quantize_options(const QuantizeFlags& flags) {
  quantize::Options options{.per_channel = !flags.per_tensor,
                            .correct_bias = !flags.no_bias_correction,
                            .equalize = !flags.no_equalization,
                            .round_nearest = flags.round_nearest,
                            .float_layers = flags.float_layers};
  if (!flags.min_snr.empty())
    options.min_snr_db = parse_numbers<double>("--min-snr 18", flags.min_snr, ',', 1)[0];
  if (!flags.method.empty()) {
    require_choice("--method", flags.method, {"minmax", "percentile", "mse"});
    options.method = quantize::method_named(flags.method);
  }
  if (!flags.percentile.empty()) {
    if (flags.method != "percentile") throw UsageError("--percentile needs --method percentile");
    options.percentile = parse_numbers<double>("--percentile 99.99", flags.percentile, ',', 1)[0];
  }
  return options;
}

}  // namespace

std::vector<Flag> with_quantize_flags(std::vector<Flag> flags, QuantizeFlags& target) {
  flags.insert(
      flags.end(),
      {with_files({"--calibrate [NAME=]FILE|DIR", &target.calibrate,
                   "Quantise a float model on these typical inputs"},
                  sample_files),
       {"--method mse|minmax|percentile", &target.method,
        "How an activation's range is picked; by default mse"},
       {"--percentile P", &target.percentile, "With that method, the share to keep; by default 99.99"},
       {"--keep-float LAYER", &target.float_layers, "Do not quantise this layer"},
       {"--min-snr DB", &target.min_snr,
        "Leave layers in float until each output has this SNR; by default 18, and 0 for none"},
       {"--per-tensor", &target.per_tensor, "One scale for a layer's weights, not one for each channel"},
       {"--no-bias-correction", &target.no_bias_correction, "Leave in the mean error that rounding causes"},
       {"--no-equalization", &target.no_equalization, "Do not even out the channels of each activation"},
       {"--round-nearest", &target.round_nearest, "Round each weight alone; none makes up for another"},
       {"--resize N|HxW", &target.images.resize, "Scale an image's shorter side, or both; then crop to fit"},
       {"--mean R,G,B", &target.images.mean, "Subtract this from an image's pixels, which run from 0 to 255"},
       {"--std R,G,B", &target.images.deviation, "Then divide by this"},
       {"--bgr", &target.images.bgr, "The model takes blue first"}});
  return flags;
}

Dataset open_dataset(std::span<const runtime::Port> ports, std::span<const std::string> arguments,
                     const ImageFlags& flags) {
  std::vector<DataSource> sources;
  for (const std::string& argument : arguments) {
    const auto [name, path] = runtime::split_input_argument(ports, argument);
    sources.push_back({name, std::filesystem::path(path)});
  }
  return {ports, sources, image_options(flags)};
}

quantize::Result quantize_model(const ParsedModel& model, const QuantizeFlags& flags, bool measure_noise,
                                int threads) {
  quantize::Options options = quantize_options(flags);
  options.measure_noise = measure_noise;
  options.threads = threads;
  const StatusLine line;
  options.progress = [&](std::string_view pass, int64_t done, int64_t total) {
    line.show(progress_bar(pass, done, total));
  };
  return quantize::quantize(model, open_dataset(input_ports(model), flags.calibrate, flags.images), options);
}

ParsedModel load_model(const std::filesystem::path& path, const QuantizeFlags& flags) {
  if (!flags.calibrate.empty()) {
    const quantize::Result result =
        quantize_model(read_model(path), flags, false, runtime::available_threads());
    for (const std::string& note : result.notes) fmt::print(stderr, "{}\n\n", note);
    return read_model(path.string(), result.onnx);
  }
  if (flags != QuantizeFlags{.images = flags.images})
    throw UsageError("the flags for quantising need --calibrate");
  return read_model(path);
}

}  // namespace vtakit::cli
