// The CPU's nodes that bring tensors into the device's form, and back.
#pragma once

#include "compiler/ops/builder.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

// One sample's packed bytes.
ValueId pack(Builder& build, const Config& config, const HostInput& input);

// The type that a launch's output must have, for a value of this type.
TensorType packed_type(const Config& config, const accel::Activation& activation, DType value_type);

// A value of `type`, which `quantization` gives if that is float32.
ValueId unpack(Builder& build, ValueId packed, const Packing& packing, const TensorType& type,
               const accel::Quantization& quantization);

}  // namespace vtakit::placement
