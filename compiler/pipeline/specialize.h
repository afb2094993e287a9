// Imports a model for the very inputs that it is about to run on.
#pragma once

#include <span>
#include <vector>

#include "compiler/frontend/read_model.h"
#include "runtime/module/module.h"

namespace vtakit {

// Symbolic sizes are runtime::kRunTimeSize. An input that declares no shape takes that of its entry in
// `inputs`.
std::vector<runtime::Port> input_ports(const ParsedModel& model, std::span<const Tensor> inputs = {});

// Symbolic sizes, and inputs that fix a shape or an axis, come from `inputs`, one for each port. A symbolic
// first axis holds stacked samples, and the graph is for one of them, unless that could change the result:
// the graph then takes the inputs whole.
Graph import_for(const ParsedModel& model, std::span<const Tensor> inputs);

// Whether running `for_one` on each sample might differ from running the model on all of them along its
// symbolic first axis.
bool may_mix_samples(const ParsedModel& model, const Graph& for_one);

}  // namespace vtakit
