// Post-training quantisation: from a float model and typical inputs to a QDQ model.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/read_model.h"
#include "data/dataset.h"
#include "hardware/config/config.h"
#include "support/files.h"

namespace vtakit::quantize {

// How an activation's range follows from the values seen.
enum class Method : uint8_t { kMinMax, kPercentile, kMse };

// "minmax", "percentile" or "mse".
Method method_named(std::string_view name);

// Called before a pass's first sample and after each. What it throws ends the work.
using Progress = std::function<void(std::string_view pass, int64_t done, int64_t total)>;

inline constexpr double kDefaultMinSnrDb = 18;

struct Options {
  Method method = Method::kMse;
  double percentile = 99.99;
  bool per_channel = true;
  bool correct_bias = true;
  bool equalize = true;
  // Rounds each weight alone, so that none makes up for the others.
  bool round_nearest = false;
  std::vector<std::string> float_layers;  // Names or patterns.
  // 8 or 16 for all activations, and then nothing is repaired. Otherwise each has 8, or 16 where it must.
  std::optional<int> activation_bits;
  // 8, or 4 for all the weights that can do with so few.
  int weight_bits = 8;
  // The signal-to-noise ratio that each output must keep; 0 accepts any. Without it, that is
  // kDefaultMinSnrDb, or 0 if the activations have a forced width.
  std::optional<double> min_snr_db;
  // Where cycles are counted, and whether at every step of the search or only at its ends.
  Config config = modern_config();
  bool price_search = false;
  // Whether Result::layers is wanted, which takes some runs of the model for each layer.
  bool measure_noise = true;
  int threads = 1;
  Progress progress;
};

// Signal-to-noise ratios against the float model, in decibels. An exact result gives infinity.
struct LayerNoise {
  std::string name;
  std::string op;
  int input_bits = 8;
  std::optional<int> weight_bits;
  int result_bits = 8;
  double output_db = 0;  // Of the worst output, if this layer alone were quantised, at its narrowest.
  double result_db = 0;  // With all the noise that earlier layers pass on.
  double input_db = 0;   // Of its noisiest input.
  std::optional<double> weights_db;
};

// The signal is what varies between samples.
struct OutputNoise {
  std::string name;
  double result_db = 0;
};

// A layer that the quantiser left in float of its own accord.
struct FloatLayer {
  std::string name;
  std::string op;
  int64_t macs = 0;
};

// Widths that the search measured.
struct SearchStep {
  int64_t wide_tensors = 0;
  int64_t narrow_weights = 0;  // Layers with 4-bit weights.
  double output_db = 0;
  std::optional<int64_t> cycles;
};

struct Result {
  Bytes onnx;
  int64_t samples = 0;
  std::vector<LayerNoise> layers;  // The most harmful first.
  std::vector<OutputNoise> outputs;
  std::vector<FloatLayer> float_layers;
  int64_t tensors = 0;                  // That are rounded.
  std::vector<SearchStep> search;       // The narrowest first, and the chosen last.
  std::optional<double> unrepaired_db;  // Of the worst output, if it fell short at first.
  // For one sample.
  int64_t macs = 0;
  int64_t quantized_macs = 0;
  std::vector<std::string> notes;
};

// Holds one sample, and its activations, at a time. The same arguments give the same bytes, on any
// number of threads. Fails if the outputs cannot be brought to `options.min_snr_db`.
Result quantize(const ParsedModel& model, const Dataset& samples, const Options& options = {});

// What the quantiser widened or left in float of its own accord, and what that costs.
std::vector<std::string> describe_repairs(const Result& result);

// All but the model. JSON has no infinity, so an exact result has null.
std::string to_json_text(const Result& result);

}  // namespace vtakit::quantize
