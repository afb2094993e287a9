#include "compiler/quantize/bench.h"

#include <algorithm>

#include "compiler/host/cost/host_cost.h"
#include "compiler/quantize/calibration/range.h"

namespace vtakit::quantize {

namespace {

std::vector<int64_t> typical_samples(const Dataset& samples) {
  constexpr double kUnusual = 4;  // Times the peak that nine samples in ten stay within.
  Reals peaks;
  for (int64_t index = 0; index < samples.size(); ++index) {
    Range range;
    for (const Tensor& input : samples.sample(index)) {
      if (input.dtype() == DType::kFloat32) range.include(input.values<float>());
    }
    peaks.push_back(std::max(-range.min, range.max));
  }
  Reals ranked = peaks;
  std::ranges::sort(ranked);
  const double usual = ranked[(ranked.size() - 1) * 9 / 10];
  std::vector<int64_t> typical;
  for (int64_t index = 0; index < samples.size(); ++index) {
    if (usual == 0 || peaks[index] <= kUnusual * usual) typical.push_back(index);
  }
  return typical;
}

}  // namespace

Bench::Bench(const Dataset& samples, const Options& options)
    : samples_(samples),
      options_(options),
      first_(samples.sample(0)),
      typical_(typical_samples(samples)),
      pool_(options.threads) {}

void Bench::in_parallel(size_t count, const std::function<void(size_t index, int lane)>& task, int lanes) {
  pool_.for_each(static_cast<int64_t>(count), std::min(lanes, pool_.size()), task);
}

void Bench::for_each_group(std::string_view pass, int64_t most, int group,
                           const std::function<void(std::span<const Sample>)>& visit) const {
  const int64_t count = most == kEverySample ? samples_.size() : std::min(std::ssize(typical_), most);
  const auto show = [&](int64_t done) {
    if (options_.progress) options_.progress(pass, done, count);
  };
  show(0);
  for (int64_t first = 0; first < count; first += group) {
    const int64_t end = std::min(first + group, count);
    std::vector<Sample> members;
    for (int64_t k = first; k < end; ++k) {
      const int64_t index =
          most == kEverySample ? k : typical_[(2 * k + 1) * std::ssize(typical_) / (2 * count)];
      members.push_back({index, samples_.sample(index), std::ranges::binary_search(typical_, index)});
    }
    visit(members);
    for (int64_t done = first + 1; done <= end; ++done) show(done);
  }
}

int64_t affordable_samples(const Graph& graph, int64_t runs, int64_t least, int64_t most) {
  constexpr int64_t kBudget = 200'000'000'000;
  // To read or write a byte takes about as long as a multiply-add in a product.
  const HostWork work = count_host_work(graph);
  return std::clamp(kBudget / (1 + work.macs + work.bytes) / runs, least, most);
}

}  // namespace vtakit::quantize
