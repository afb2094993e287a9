// Gives a grid to the tensors that a model leaves without one.
//
// A layer reads quantised tensors and ends in a QuantizeLinear. Other tools place their roundings otherwise:
// TensorRT's only ahead of products, QONNX's with rounding modes and no quantiser on the input. These steps
// bring such graphs into the form that partition takes. docs/formats.md says how far that moves a result.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "compiler/graph/graph.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::grids {

// The names of those nodes of a graph that the accelerator would take.
using Trial = std::function<std::set<std::string>(const Graph&)>;

// Why the layers that were added for the host are there, by name.
using HostLayers = std::map<std::string, accel::Reason>;

// Keeps an added rounding only where `trial` shows that the accelerator gains by it.
HostLayers complete(Graph& graph, const Trial& trial);

}  // namespace vtakit::grids
