// Runs a graph on the CPU, and hands back tensors from inside it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "compiler/quantize/bench.h"
#include "runtime/exec/session.h"

namespace vtakit::quantize {

using Tensors = std::map<ValueId, Tensor>;

// The graph for inputs of these shapes. Every value keeps its id.
Graph with_sizes_of(std::span<const Tensor> sample, Graph graph);

class Probe {
 public:
  // The threads are split into lanes, each of which can run a sample: at most `most_lanes`, and fewer where
  // their tensors would take much memory.
  Probe(Graph graph, const std::set<ValueId>& watched, int threads, int most_lanes = runtime::kMaxThreads);

  int lanes() const { return static_cast<int>(sessions_.size()); }
  Tensors run(std::span<const Tensor> inputs, int lane = 0);

 private:
  std::vector<ValueId> watched_;
  runtime::Module module_;
  std::deque<runtime::Session> sessions_;
};

// Runs each probe on up to `most` samples, and hands `visit` their results, one sample after another. An
// Error gains the place that its sample came from.
void watch(Bench& bench, std::string_view pass, int64_t most, const std::vector<Probe*>& probes,
           const std::function<void(const Sample& sample, std::span<const Tensors> results)>& visit);

}  // namespace vtakit::quantize
