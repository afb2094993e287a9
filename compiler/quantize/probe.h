// Runs a graph on the CPU, and hands back tensors from inside it.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "compiler/quantize/quantize.h"
#include "runtime/exec/session.h"

namespace vtakit::quantize {

// The graph for inputs of these shapes. Every value keeps its id.
Graph with_sizes_of(std::span<const Tensor> sample, Graph graph);

class Probe {
 public:
  Probe(Graph graph, const std::set<ValueId>& watched, int threads);

  std::map<ValueId, Tensor> run(std::span<const Tensor> sample);

 private:
  std::vector<ValueId> watched_;
  runtime::Module module_;
  runtime::Session session_;
};

// Reads the samples one by one, or `most` of them, evenly spread. An Error of `visit` gains the place that
// the sample came from.
void for_each_sample(const Dataset& samples, std::string_view pass, const Progress& progress,
                     const std::function<void(std::span<const Tensor>)>& visit, int64_t most = INT64_MAX);

}  // namespace vtakit::quantize
