// Questions about a whole model, which are answered before any of it is translated.
#pragma once

#include "compiler/frontend/tflite/file/model.h"

namespace vtakit::tflite {

// Fails with one message that lists all that the model needs and vtakit lacks.
void require_supported(const Model& model);

// Whether it quantises activations, and not only weights.
bool is_statically_quantised(const Model& model);

// Whether a run leaves something behind that LiteRT's next run would start from.
bool keeps_state(const Model& model);

}  // namespace vtakit::tflite
