// A strategy is one way of running one kind of layer. To add one, define it in a strategies_*.cc, declare it
// here and list it in strategies.cc.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/stencil.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// A layer, with what it takes to lower it.
struct LayerContext {
  const Config& config;
  const std::vector<Activation>& activations;
  const Layer& layer;

  const Activation& input() const { return activations.at(layer.inputs.at(0).id); }
  const Activation& output() const { return activations.at(layer.output); }
  const Quantization& input_quantization() const { return layer.inputs.at(0).quantization; }

  // Null if the layer has another kind of core.
  template <typename Kind>
  const Kind* core() const {
    return std::get_if<Kind>(&layer.core);
  }
};

struct Strategy {
  std::string_view name;  // as pins, schedule files and reports have it
  // Nothing if the strategy applies.
  std::optional<Reason> (*why_not)(const LayerContext&);
  // For a layer that it applies to. It may still refuse one that is past the hardware's limits. The stencil
  // may refer to the layer's weights.
  Stencil (*lower)(const LayerContext&);
};

inline std::optional<Reason> reason_unless(bool applies, const char* text) {
  return applies ? std::nullopt : std::optional(Reason{text});
}

// strategies_products.cc
extern const Strategy kDenseStrategy;
extern const Strategy kConv2dStrategy;
extern const Strategy kDepthwiseVectorStrategy;
extern const Strategy kDepthwiseStrategy;
extern const Strategy kGroupedConv2dStrategy;
extern const Strategy kConv2dTransposeStrategy;
extern const Strategy kMatMulStrategy;

// strategies_pools.cc
extern const Strategy kMaxPoolStrategy;
extern const Strategy kAveragePoolStrategy;

// strategies_copies.cc
extern const Strategy kElementwiseStrategy;
extern const Strategy kConcatStrategy;
extern const Strategy kUpsampleStrategy;

// strategies_resample.cc
extern const Strategy kResampleStrategy;

// rows/
extern const Strategy kSoftmaxStrategy;
extern const Strategy kNormalizeStrategy;

}  // namespace vtakit::accel
