// A quantiser's findings as text and as JSON.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/quantize/quantize.h"
#include "support/formats/json.h"
#include "support/text.h"

namespace vtakit::quantize {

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
          ? fmt::format("With every layer in 8 bits, the worst output had only {:.1f} dB. So these",
                        *result.unrepaired_db)
          : "Since they hold infinities, these";
  return fmt::format(
      "{} layers stay in float: {}{}. That moves {} of the model's {} multiply-adds ({:.1f}%) to the host.",
      why, join(names, ", "),
      largest.size() > kNamed ? fmt::format(" and {} more", largest.size() - kNamed) : "", with_commas(macs),
      with_commas(result.macs),
      100 * static_cast<double>(macs) / static_cast<double>(std::max<int64_t>(result.macs, 1)));
}

std::string to_json_text(const Result& result) {
  Json json{{"samples", result.samples},
            {"layers", Json::array()},
            {"outputs", Json::array()},
            {"float_layers", Json::array()},
            {"macs", {{"total", result.macs}, {"quantized", result.quantized_macs}}},
            {"notes", result.notes}};
  for (const LayerNoise& layer : result.layers) {
    Json row{{"name", layer.name},
             {"op", layer.op},
             {"output_snr_db", layer.output_db},
             {"snr_db", layer.result_db},
             {"input_snr_db", layer.input_db}};
    if (layer.weights_db) row["weights_snr_db"] = *layer.weights_db;
    json["layers"].push_back(std::move(row));
  }
  for (const OutputNoise& output : result.outputs) {
    json["outputs"].push_back({{"name", output.name}, {"snr_db", output.result_db}});
  }
  for (const FloatLayer& layer : result.float_layers) {
    json["float_layers"].push_back({{"name", layer.name}, {"op", layer.op}, {"macs", layer.macs}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vtakit::quantize
