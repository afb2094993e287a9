// What the compiler asks about a node. Each answer comes from the one definition of its operator.
//
// If and Loop have types but no kernel, and "vta.Launch" has neither.
#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/host/kernel/kernel.h"

namespace vtakit::ops {

// Checks the node's inputs and attributes, and gives a type for each entry of `node.outputs`.
std::vector<TensorType> infer_types(const Graph& graph, const Node& node);

// The narrowest type that holds both. Fails if they differ in more than sizes.
TensorType common_type(const TensorType& a, const TensorType& b);

// Whether the node's one output is its first input's elements, in order, under another shape.
bool is_view(const Node& node);

// The kernel's buffers are the node's inputs, without those left out, and its outputs. Its sizes are the
// dynamic sizes of those inputs and then of the outputs, in order. A view has a kernel too, which copies.
kernel::Kernel make_kernel(const Graph& graph, const Node& node);

// What must run before the node's outputs can be allocated or, for a view, aliased. It takes the kernel's
// inputs and their sizes, checks them, and writes the outputs' dynamic sizes, in order, to one list of int64.
// That list is empty for a view from a dynamic shape to a static one.
std::optional<kernel::Kernel> make_shape_function(const Graph& graph, const Node& node);

// Of a convolution or matrix product, as if no window met the padding; 0 for other operators and where a size
// is dynamic. An If counts as its costlier branch, and a Loop as its body times trip_count, or else once.
int64_t multiply_adds(const Graph& graph, const Node& node);

// The most times that a Loop runs its body. None if only the run can tell.
std::optional<int64_t> trip_count(const Graph& graph, const Node& loop);

// The geometry of a convolution or a pooling, with defaults filled in. One entry for each spatial axis.
struct Window {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads_begin;
  Ints pads_end;
};
Window window_of(const Graph& graph, const Node& node);

}  // namespace vtakit::ops
