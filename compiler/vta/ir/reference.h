// What a layer should give, computed on the CPU straight from its definition in layer.h.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "compiler/vta/ir/contract.h"
#include "compiler/vta/ir/layer.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// One sample's packed bytes for each activation.
using PackedValues = std::function<std::span<const int8_t>(ActivationId)>;

struct Verdict {
  WorstErrors worst;
  std::optional<std::string> failure;  // names the worst element, if it is past the bound
};

// Compares the layer's output in `values` with the exact result of its inputs in `values`.
Verdict check_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                    const PackedValues& values);

}  // namespace vtakit::accel
