// Which values depend on some nodes, and which those nodes depend on. To read a value's shape is not to
// depend on it.
#pragma once

#include <functional>
#include <set>

#include "compiler/graph/graph.h"

namespace vtakit::quantize {

using NodeTest = std::function<bool(const Node&)>;

// The results of the nodes that pass the test, and all that follows from them.
std::set<ValueId> values_after(const Graph& graph, const NodeTest& test);
// Their inputs, and all that leads to those.
std::set<ValueId> values_before(const Graph& graph, const NodeTest& test);

bool holds_any(const std::set<ValueId>& set, const std::vector<ValueId>& ids);

}  // namespace vtakit::quantize
