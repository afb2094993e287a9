// Settles a model's symbolic sizes, and finds out whether its first axis is a list of samples.
#pragma once

#include <span>
#include <vector>

#include "compiler/frontend/read_model.h"
#include "runtime/module/module.h"

namespace vtakit {

// Symbolic sizes are runtime::kRunTimeSize. An input that declares no shape takes that of its entry in
// `inputs`. Rows interact only where the first axis is fixed and the metadata says so.
std::vector<runtime::Port> input_ports(const ParsedModel& model, std::span<const Tensor> inputs = {});

// Symbolic sizes, and inputs that fix a shape or an axis, come from `inputs`, one for each port. A symbolic
// first axis holds stacked samples, and the graph is for one of them, unless that could change the result:
// the graph then takes the inputs whole.
Graph import_for(const ParsedModel& model, std::span<const Tensor> inputs);

// Whether the rows along the model's symbolic first axis may affect one another, as steps in time and the
// nodes of a graph do. False only if that is proven, or if the model takes no more rows. `graph` is the model
// as imported with some number of rows, and `row` has a tensor of one row for each input.
bool rows_interact(const ParsedModel& model, const Graph& graph);
bool rows_interact(const ParsedModel& model, std::span<const Tensor> row);

// The metadata property that says so of an input whose first axis has been fixed since, as quantising may do.
std::string rows_interact_key(const std::string& input);

// Records that answer on the inputs whose first axis is symbolic.
void mark_interacting_rows(const ParsedModel& model, std::span<runtime::Port> inputs);

}  // namespace vtakit
