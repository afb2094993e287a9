// What every pass over the samples needs: the samples, the options, and threads.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/quantize/quantize.h"
#include "runtime/exec/thread_pool.h"

namespace vtakit::quantize {

struct Sample {
  int64_t index;
  std::vector<Tensor> inputs;
  // A sample with values far beyond all but a few others', such as a -9999 that marks a gap, would be the
  // whole signal, and hide what becomes of the rest. Grids cover it, but nothing is judged or fitted on it.
  bool is_typical = true;
};

inline constexpr int64_t kEverySample = INT64_MAX;

// No result may depend on the number of threads: tasks share nothing, and sums follow the samples' order.
class Bench {
 public:
  // Reads all the samples once.
  Bench(const Dataset& samples, const Options& options);

  const Dataset& samples() const { return samples_; }
  const Options& options() const { return options_; }
  const std::vector<Tensor>& first_sample() const { return first_; }

  // Runs the task for each index below `count`, on up to `lanes` threads. No two tasks share a lane at once.
  void in_parallel(size_t count, const std::function<void(size_t index, int lane)>& task,
                   int lanes = runtime::kMaxThreads);

  // Reads the samples `group` at a time: kEverySample, or up to `most` of the typical ones, evenly spread.
  void for_each_group(std::string_view pass, int64_t most, int group,
                      const std::function<void(std::span<const Sample>)>& visit) const;

 private:
  const Dataset& samples_;
  const Options& options_;
  std::vector<Tensor> first_;
  std::vector<int64_t> typical_;
  runtime::ThreadPool pool_;
};

// On how many samples, from `least` to `most`, a graph can be run `runs` times each within some seconds. It
// goes by work and not by the clock, so that every machine writes the same file.
int64_t affordable_samples(const Graph& graph, int64_t runs, int64_t least, int64_t most = INT32_MAX);

}  // namespace vtakit::quantize
