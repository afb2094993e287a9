// Reads the operators that only move elements, as transpositions and as picks along axes.
#pragma once

#include "compiler/vta/capabilities/constants.h"

namespace vtakit::placement {

// The elements, seen with these sizes, have their axes put in this order.
struct Transposition {
  Shape sizes;
  Ints order;

  Transposition inverse() const;
};

// Of a node that is_rearrangement(). A Reshape has one axis, and DepthToSpace has six.
Transposition transposition_of(const Graph& graph, const Node& node);

// The elements, seen with these sizes, keep these positions along one axis.
struct Pick {
  Shape sizes;
  int64_t axis = 0;
  Ints positions;
};

// Of a node that only_picks(): the picks that lead, one after another, to one of its outputs. Refuses unless
// they are constant.
std::vector<Pick> picks_of(const Constants& constants, const Node& node, size_t output);

}  // namespace vtakit::placement
