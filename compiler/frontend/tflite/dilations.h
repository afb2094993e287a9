// TensorFlow writes a dilated convolution as a plain one between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, and
// the converter often leaves it so. The host would have to do those two.
#pragma once

#include "compiler/frontend/tflite/file/model.h"

namespace vtakit::tflite {

// Makes one convolution of each such three. It gets the option "pads": top, left, bottom and right.
void restore_dilations(Subgraph& subgraph);

}  // namespace vtakit::tflite
