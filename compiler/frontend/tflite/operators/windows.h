// What convolutions and pools share.
#pragma once

#include "compiler/frontend/tflite/call.h"

namespace vtakit::tflite {

// The options NAME_h and NAME_w, after NAME_d if there are three axes. One that is missing is 1.
inline Ints spatial_option(const Call& call, std::string_view name, size_t axes = 2) {
  Ints values;
  for (const char axis : std::string_view("dhw").substr(3 - axes))
    values.push_back(call.operation().options.integer(fmt::format("{}_{}", name, axis), 1));
  return values;
}

inline Attributes sliding_window(const Call& call, size_t axes = 2) {
  const Attributes& options = call.operation().options;
  const Attribute padding = options.has("pads")
                                ? Attribute{"pads", options.ints("pads")}
                                : Attribute{"auto_pad", options.flag("padding") ? "VALID" : "SAME_UPPER"};
  return {padding, {"strides", spatial_option(call, "stride", axes)}};
}

// The result's height and width, if the converter found them to be the same for every input.
inline std::optional<Ints> fixed_image_size(const Call& call) {
  const Shape& shape = call.result().signature;
  if (shape.size() != 4 || shape[1] <= 0 || shape[2] <= 0) return std::nullopt;
  return Ints{shape[1], shape[2]};
}

}  // namespace vtakit::tflite
