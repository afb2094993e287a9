// From a float model and typical inputs to a quantised model.
#pragma once

#include <optional>
#include <vector>

#include "compiler/quantize/quantize.h"
#include "data/dataset.h"

namespace vtakit::api {

struct QuantizeRequest {
  std::vector<DataSource> samples;
  // The quantised model remembers it, and applies it to the pictures that it is run on.
  std::optional<Preprocessing> preprocessing;
  // Whether it is also meant for a run's inputs, so that the samples need not be pictures.
  bool shares_preprocessing = false;
  quantize::Options options;
};

quantize::Result quantize(const ParsedModel& model, const QuantizeRequest& request);

}  // namespace vtakit::api
