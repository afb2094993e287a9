#include "compiler/quantize/bench.h"

#include <algorithm>

#include "compiler/ops/operators.h"

namespace vtakit::quantize {

void Bench::in_parallel(size_t count, const std::function<void(size_t index, int lane)>& task, int lanes) {
  pool_.for_each(static_cast<int64_t>(count), std::min(lanes, pool_.size()), task);
}

void Bench::for_each_group(std::string_view pass, int64_t most, int group,
                           const std::function<void(std::span<const Sample>)>& visit) const {
  const int64_t count = std::min(samples_.size(), most);
  const auto show = [&](int64_t done) {
    if (options_.progress) options_.progress(pass, done, count);
  };
  show(0);
  for (int64_t first = 0; first < count; first += group) {
    const int64_t end = std::min(first + group, count);
    std::vector<Sample> members;
    for (int64_t k = first; k < end; ++k) {
      const int64_t index = (2 * k + 1) * samples_.size() / (2 * count);
      members.push_back({index, samples_.sample(index)});
    }
    visit(members);
    for (int64_t done = first + 1; done <= end; ++done) show(done);
  }
}

int64_t affordable_samples(const Graph& graph, int64_t runs, int64_t least, int64_t most) {
  constexpr double kBudget = 2e11;
  double work = 1;
  for (const Node& node : graph.nodes) work += host_work(graph, node);
  return std::clamp(static_cast<int64_t>(kBudget / work) / runs, least, most);
}

double host_work(const Graph& graph, const Node& node) {
  // To compute, store and load an element takes about as long as this many multiply-adds in a product.
  constexpr int64_t kElementWork = 16;
  const ValueId result = node.outputs[0];
  const bool writes = result != kNoValue && graph.type(result).is_static() && !ops::is_view(node);
  const int64_t elements = writes ? element_count(graph.type(result).shape) : 0;
  return static_cast<double>(ops::multiply_adds(graph, node) + kElementWork * elements);
}

}  // namespace vtakit::quantize
