#include "compiler/quantize/probe.h"

#include <algorithm>
#include <utility>

#include "compiler/ops/evaluate.h"
#include "compiler/ops/operators.h"
#include "compiler/pipeline/compile.h"

namespace vtakit::quantize {
namespace {

runtime::Module compile_with_outputs(Graph graph, const std::vector<ValueId>& outputs) {
  graph.outputs.clear();
  graph.output_names.clear();
  for (const ValueId id : outputs) graph.add_output(std::to_string(id), id);
  return compile(std::move(graph), {.use_accelerator = false});
}

}  // namespace

Graph with_sizes_of(std::span<const Tensor> sample, Graph graph) {
  for (size_t i = 0; i < sample.size(); ++i) graph.values[graph.inputs[i]].type.shape = sample[i].shape();
  for (Node& node : std::exchange(graph.nodes, {})) {
    const bool folded = with_context(describe(node), [&] {
      const std::vector<TensorType> types = ops::infer_types(graph, node);
      for (size_t k = 0; k < types.size(); ++k) {
        // The importer may know sizes that the operator alone does not.
        if (types[k].is_static()) graph.values[node.outputs[k]].type = types[k];
      }
      return ops::try_fold(graph, node, ops::Folding::kKeepDequantize);
    });
    if (!folded) graph.nodes.push_back(std::move(node));
  }
  return graph;
}

Probe::Probe(Graph graph, const std::set<ValueId>& watched, int threads, int most_lanes)
    : watched_(watched.begin(), watched.end()), module_(compile_with_outputs(std::move(graph), watched_)) {
  constexpr int64_t kBytesOfAllLanes = int64_t{512} << 20;
  // A lane holds its arena, and a copy of the watched tensors in it.
  const int64_t lane_bytes = 1 + 2 * module_.functions[0].arena_bytes;
  const int lanes =
      static_cast<int>(std::clamp<int64_t>(kBytesOfAllLanes / lane_bytes, 1, std::min(threads, most_lanes)));
  for (int lane = 0; lane < lanes; ++lane)
    sessions_.emplace_back(module_, runtime::SessionOptions{.threads = threads / lanes});
}

Tensors Probe::run(std::span<const Tensor> inputs, int lane) {
  const std::vector<Tensor> outputs = sessions_[lane].run(inputs);
  Tensors tensors;
  for (size_t k = 0; k < outputs.size(); ++k) tensors[watched_[k]] = outputs[k];
  return tensors;
}

void watch(Bench& bench, std::string_view pass, int64_t most, const std::vector<Probe*>& probes,
           const std::function<void(const Sample& sample, std::span<const Tensors> results)>& visit) {
  const int lanes = std::ranges::min(probes, {}, &Probe::lanes)->lanes();
  bench.for_each_group(pass, most, lanes, [&](std::span<const Sample> group) {
    const auto for_sample = [&](size_t k, const auto& body) {
      with_context(bench.samples().origin(group[k].index), body);
    };
    std::vector<std::vector<Tensors>> results(group.size());
    const auto run = [&](size_t k, int lane) {
      for_sample(k, [&] {
        for (Probe* probe : probes) results[k].push_back(probe->run(group[k].inputs, lane));
      });
    };
    bench.in_parallel(group.size(), run, lanes);
    for (size_t k = 0; k < group.size(); ++k) for_sample(k, [&] { visit(group[k], results[k]); });
  });
}

}  // namespace vtakit::quantize
