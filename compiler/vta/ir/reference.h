// What a layer should give, computed on the CPU straight from its definition in layer.h.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "compiler/vta/ir/layer.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// The arithmetic contract: how far, in quantisation steps, each rounding may be from the exact, clamped
// value.
inline constexpr double kErrorBound = 0.5 + 1.0 / 32;

// One sample's packed bytes for each activation.
using PackedValues = std::function<std::span<const int8_t>(ActivationId)>;

struct Verdict {
  double worst_error = 0;              // in steps, of any one rounding
  std::optional<std::string> failure;  // names the worst element, if it is past the bound
};

// Compares the layer's output in `values` with the exact result of its inputs in `values`.
Verdict check_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                    const PackedValues& values);

}  // namespace vtakit::accel
