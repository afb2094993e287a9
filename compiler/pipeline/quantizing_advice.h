// What to tell the user of a model whose numbers keep it off the accelerator.
#pragma once

#include <string>
#include <string_view>

#include "compiler/graph/graph.h"

namespace vtakit {

// Empty if there is nothing to say. It advises quantising only where `vtakit quantize` would take the model.
std::string quantizing_advice(const Graph& graph);

// Whether a module's note is such advice.
bool advises_quantizing(std::string_view note);

}  // namespace vtakit
