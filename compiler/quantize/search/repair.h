// Where more bits are not enough, chooses the layers to leave in float: those that spare the outputs most
// noise for the work that they give the host.
#pragma once

#include "compiler/quantize/search/diagnosis.h"

namespace vtakit::quantize {

// Layers to leave in float beside `float_layers`, so that the roundings that no more bits could spare meet
// the limit, or come as near as they can. None if that would leave no product to quantise.
Texts choose_float_layers(const Diagnosis& diagnosis, const Texts& float_layers);

}  // namespace vtakit::quantize
