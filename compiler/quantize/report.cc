// A quantiser's findings as JSON.
#include <nlohmann/json.hpp>

#include "compiler/quantize/quantize.h"
#include "support/formats/json.h"

namespace vtakit::quantize {

std::string to_json_text(const Result& result) {
  Json json{{"samples", result.samples},
            {"layers", Json::array()},
            {"outputs", Json::array()},
            {"notes", result.notes}};
  for (const LayerNoise& layer : result.layers) {
    Json row{{"name", layer.name},
             {"op", layer.op},
             {"snr_db", layer.result_db},
             {"input_snr_db", layer.input_db}};
    if (layer.weights_db) row["weights_snr_db"] = *layer.weights_db;
    json["layers"].push_back(std::move(row));
  }
  for (const OutputNoise& output : result.outputs) {
    json["outputs"].push_back({{"name", output.name}, {"snr_db", output.result_db}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vtakit::quantize
