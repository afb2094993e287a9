// Follows the static sizes of a dynamic tensor through shape arithmetic.
//
// Exporters take a shape apart and put it together again: Shape, Gather, Concat, Reshape. One dynamic size
// would make all of them dynamic, and with them the ranks and channel counts that later operators need.
#pragma once

#include <unordered_map>

#include "compiler/ops/builder.h"

namespace vtakit::importer {

class PartialShapes {
 public:
  // Looks at the graph's last node, if that computes `id`. Returns a constant if the value turns out to be
  // known, and otherwise `id`, whose type may have gained static sizes.
  ValueId refine(Builder& build, ValueId id);

 private:
  std::optional<Tensor> follow(const Graph& graph, const Node& node) const;

  // Lists of sizes, some of which are kUnknown.
  std::unordered_map<ValueId, Tensor> lists_;
};

}  // namespace vtakit::importer
