// Picks the tensors by which a model's outputs are judged.
#pragma once

#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit::quantize {

struct JudgedTensor {
  size_t output;  // Among the graph's.
  ValueId id;
  int64_t channel_axis;  // -1 for a scalar. A tensor whose channels could lie along either of two is listed
                         // twice.
};

// An output of real numbers stands for itself. A class number, or a list of boxes in order of score, jumps on
// the least noise, so the scores and boxes that it is picked from stand for it.
std::vector<JudgedTensor> judged_tensors(const Graph& graph);

}  // namespace vtakit::quantize
