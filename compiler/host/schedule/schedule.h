// Rearranges a kernel's loops and stages without changing what it computes. docs/schedules.md is the manual.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/schedule/trace.h"

namespace vtakit::kernel {

// What a split does when its factor does not divide the extent.
enum class Tail : uint8_t {
  kGuard,    // The last tile skips what lies past the end.
  kOverlap,  // The last tile starts early and computes some elements again, so that none needs a test.
  kPad,      // Of a reduction: the last tile is filled with terms that change nothing, such as 0 in a sum.
};

// The multiples that as_product pads its matrices to.
struct ProductTile {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
};

// The stages that as_product makes: product[b, i, j] is the sum over k of left[b, k, i] * right[b, k, j].
struct ProductStages {
  std::string left;
  std::string right;
  std::string product;
};

// Loops and stages go by the names that the kernel's text shows.
//
// A step that cannot be carried out fails a hard check. One that can, but might change the result, fails a
// soft check, unless `enable_check` is false. Either way the Error leaves the schedule as it was.
class Schedule {
 public:
  explicit Schedule(Kernel kernel) : kernel_(std::move(kernel)) {}

  bool enable_check = true;

  const Kernel& kernel() const { return kernel_; }
  const Trace& trace() const { return trace_; }
  // Takes all of the steps or none, under this schedule's `enable_check`.
  void replay(const Trace& trace);

  const Loop& loop(const std::string& name) const;
  const Store& stage(const std::string& name) const;
  // Outermost first.
  std::vector<std::string> loops_around(const std::string& stage) const;

  // Returns the outer loop and the inner, whose extent is `factor`.
  std::pair<std::string, std::string> split(const std::string& loop, int64_t factor,
                                            Tail tail = Tail::kGuard);
  std::string fuse(const std::string& outer, const std::string& inner);
  // Puts `loops` in this order, in the places that they hold in their nest.
  void reorder(const std::vector<std::string>& loops);
  void unroll(const std::string& loop);
  void vectorize(const std::string& loop);
  void parallel(const std::string& loop);
  // To a GPU's "blockIdx.x" ... "threadIdx.z". A CPU runs a bound loop serially. On a GPU, what is
  // computed at a block's loop lies in shared memory, and barriers follow from that: docs/cuda.md.
  void bind(const std::string& loop, const std::string& thread_axis);

  // Puts a stage's formula wherever its buffer is read.
  void compute_inline(const std::string& stage);
  // Computes, at the start of each iteration of `loop`, just the part of a stage that the iteration reads.
  void compute_at(const std::string& stage, const std::string& loop);
  // These make `stage` read from, or write to, a new temporary. They return the stage that copies.
  std::string cache_read(const std::string& stage, const std::string& buffer);
  std::string cache_write(const std::string& stage);
  // Stores the temporary that `stage` writes with its old axis `order[k]` as axis k.
  void reorder_axes(const std::string& stage, const std::vector<int64_t>& order);
  // Sets a reduction's initial value in a stage of its own, just before `loop`. Returns that stage.
  std::string decompose_reduction(const std::string& stage, const std::string& loop);
  // Gives each iteration of a reduction loop its own partial result, which makes the loop spatial.
  // Returns the stage that combines them.
  std::string rfactor(const std::string& loop);
  // Rewrites a sum of products, such as a convolution, as a batch of matrix products, padded with zeros to
  // whole tiles. `stage` is left to copy the results.
  ProductStages as_product(const std::string& stage, const ProductTile& tile);

 private:
  std::vector<std::string> take(const Step& step);

  Kernel kernel_;
  Trace trace_;
};

}  // namespace vtakit::kernel
