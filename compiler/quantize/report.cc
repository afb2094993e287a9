// A quantiser's findings as text and as JSON.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/quantize/quantize.h"
#include "support/formats/json.h"
#include "support/text.h"

namespace vtakit::quantize {
namespace {

std::string describe_widening(const Result& result) {
  const SearchStep& first = result.search.front();
  const SearchStep& chosen = result.search.back();
  Texts changes;
  if (chosen.wide_tensors > first.wide_tensors)
    changes.push_back(fmt::format("{} of {} tensors have 16 bits", chosen.wide_tensors, result.tensors));
  if (chosen.narrow_weights < first.narrow_weights) {
    changes.push_back(fmt::format("{} of {} layers' weights have 8 bits",
                                  first.narrow_weights - chosen.narrow_weights, first.narrow_weights));
  }
  return fmt::format(
      "To raise the worst output from {:.1f} to {:.1f} dB, {}. The accelerator then takes {} cycles in place "
      "of {}.",
      first.output_db, chosen.output_db, join(changes, ", and "), with_commas(chosen.cycles.value_or(0)),
      with_commas(first.cycles.value_or(0)));
}

std::string describe_float_layers(const Result& result) {
  constexpr size_t kNamed = 8;
  std::vector<FloatLayer> largest = result.float_layers;
  std::ranges::stable_sort(largest, std::greater(), &FloatLayer::macs);
  int64_t macs = 0;
  Texts names;
  for (const FloatLayer& layer : largest) {
    macs += layer.macs;
    if (names.size() < kNamed) names.push_back(fmt::format("'{}'", layer.name));
  }
  const std::string why =
      result.unrepaired_db
          ? fmt::format("The worst output had only {:.1f} dB, and more bits would not be enough. So these",
                        *result.unrepaired_db)
          : "Since they hold infinities, these";
  return fmt::format(
      "{} layers stay in float: {}{}. That moves {} of the model's {} multiply-adds ({:.1f}%) to the host.",
      why, join(names, ", "),
      largest.size() > kNamed ? fmt::format(" and {} more", largest.size() - kNamed) : "", with_commas(macs),
      with_commas(result.macs),
      100 * static_cast<double>(macs) / static_cast<double>(std::max<int64_t>(result.macs, 1)));
}

}  // namespace

Texts describe_repairs(const Result& result) {
  Texts notes;
  if (!result.float_layers.empty()) notes.push_back(describe_float_layers(result));
  const SearchStep& first = result.search.front();
  const SearchStep& chosen = result.search.back();
  if (chosen.wide_tensors != first.wide_tensors || chosen.narrow_weights != first.narrow_weights)
    notes.push_back(describe_widening(result));
  return notes;
}

std::string to_json_text(const Result& result) {
  Json json{
      {"samples", result.samples}, {"layers", Json::array()},
      {"outputs", Json::array()},  {"float_layers", Json::array()},
      {"search", Json::array()},   {"macs", {{"total", result.macs}, {"quantized", result.quantized_macs}}},
      {"notes", result.notes}};
  for (const LayerNoise& layer : result.layers) {
    Json row{{"name", layer.name},
             {"op", layer.op},
             {"bits", {{"input", layer.input_bits}, {"output", layer.result_bits}}},
             {"output_snr_db", layer.output_db},
             {"snr_db", layer.result_db},
             {"input_snr_db", layer.input_db}};
    if (layer.weight_bits) row["bits"]["weights"] = *layer.weight_bits;
    if (layer.weights_db) row["weights_snr_db"] = *layer.weights_db;
    json["layers"].push_back(std::move(row));
  }
  for (const OutputNoise& output : result.outputs) {
    json["outputs"].push_back({{"name", output.name}, {"snr_db", output.result_db}});
  }
  for (const FloatLayer& layer : result.float_layers) {
    json["float_layers"].push_back({{"name", layer.name}, {"op", layer.op}, {"macs", layer.macs}});
  }
  for (const SearchStep& step : result.search) {
    Json row{{"wide_tensors", step.wide_tensors},
             {"narrow_weights", step.narrow_weights},
             {"snr_db", step.output_db}};
    if (step.cycles) row["cycles"] = *step.cycles;
    json["search"].push_back(std::move(row));
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vtakit::quantize
