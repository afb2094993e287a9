// Reductions, and the stages that are computed row by row with them.
#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler/host/gpu/rules.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/steps.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Buffer;
using kernel::Definition;
using kernel::Expr;
using kernel::Loop;
using kernel::Schedule;
using kernel::Tail;

// With this many results, a thread for each keeps a GPU busy.
constexpr int64_t kManyRows = 1024;
constexpr int64_t kTermsPerThread = 4;
// What one block takes of a long reduction.
constexpr int64_t kTermsPerBlock = 4096;
// The threads' partial results are combined by this many threads, and theirs by one.
constexpr int64_t kCombiningThreads = 16;

// The free stages that are reductions, or are computed from one.
std::vector<Definition> reduced_stages(const kernel::Kernel& kernel) {
  std::vector<Definition> reduced;
  for (const Definition& stage : free_stages(kernel)) {
    const auto is_read = [&](const Definition& earlier) {
      return reads(stage.store.value, earlier.store.buffer);
    };
    if (!stage.reductions.empty() || std::ranges::any_of(reduced, is_read)) reduced.push_back(stage);
  }
  return reduced;
}

// Whether it reads its terms once each, in the order in which they are stored. Threads that each took a row
// of such a reduction would all read far apart.
bool streams(const Definition& stage) {
  const Nest nest{stage.axes, stage.reductions, stage.store};
  const auto deepest = std::ranges::find_if(stage.reductions.rbegin(), stage.reductions.rend(),
                                            [](const Loop& loop) { return !loop.extent.is(1); });
  return deepest != stage.reductions.rend() && std::ranges::any_of(nest.loads(), [&](const Expr& load) {
           return stride_along(load, *deepest) == 1 && 2 * typical_count(load->buffer) > nest.iterations();
         });
}

// Puts a loop of one iteration around a stage, for other stages to be computed at.
std::string enclose(Schedule& schedule, const Definition& stage) {
  kernel::Kernel kernel = schedule.kernel();
  kernel::Stmt& root = root_of_nest(kernel, find_stage(kernel, stage.store.stage)).stmt();
  const std::string name = stage.store.stage + ".whole";
  root = kernel::nest({kernel::make_loop(name, 1, kernel::Role::kSpatial)}, {root}).front();
  schedule = Schedule(std::move(kernel));
  return name;
}

class RowRule {
 public:
  RowRule(Schedule& schedule, Definition last)
      : schedule_(schedule), last_(std::move(last)), producers_(reduced_stages(schedule.kernel())) {
    std::erase_if(producers_,
                  [&](const Definition& stage) { return stage.store.stage == last_.store.stage; });
  }

  std::string apply() {
    choose_rows();
    for (const Definition& producer : std::views::reverse(producers_)) take_in(producer);
    int64_t length = 0;
    for (const Definition& reduction : reductions_)
      length = std::max(length, typical_iterations(reduction.reductions));
    require(!reductions_.empty() &&
                typical_iterations(within_row_) <= kTermsPerThread * std::max<int64_t>(length, 1),
            "the stage has far more to do than its reductions, so it needs a grid of its own");

    const bool takes_blocks =
        length >= kWarp && (row_count_ < kManyRows || std::ranges::any_of(reductions_, streams));
    const int64_t threads =
        std::clamp<int64_t>(std::bit_floor<uint64_t>(length / kTermsPerThread), kWarp, kBlockThreads);
    if (takes_blocks && attempt(schedule_, [&](Schedule& trial) { give_rows_blocks(trial, threads); }))
      return fmt::format("reduction across {} threads", threads);
    spread_over_grid(schedule_, row_);
    return "a thread for each reduction";
  }

 private:
  // A row is what has one element of the smallest reduced buffer that the stage reads.
  void choose_rows() {
    kernel::Exprs loads = loads_in(last_.store.value);
    std::erase_if(loads, [&](const Expr& load) {
      return std::ranges::none_of(
          producers_, [&](const Definition& stage) { return stage.store.buffer == load->buffer; });
    });
    require(!loads.empty(), "the stage reads no reduction");
    const Expr& smallest =
        *std::ranges::min_element(loads, {}, [](const Expr& load) { return typical_count(load->buffer); });
    std::vector<Loop> rows;
    for (const Loop& axis : last_.axes)
      (axis.extent.is(1) || uses(smallest, axis.var) ? rows : within_row_).push_back(axis);
    row_count_ = typical_iterations(rows);

    Names order = names_of(rows);
    if (rows.empty()) order.push_back(enclose(schedule_, last_));
    const Names row_loops = order;
    for (const Loop& axis : within_row_) order.push_back(axis.name);
    schedule_.reorder(order);
    row_ = fuse_all(schedule_, row_loops);
  }

  // A stage of one element for each row is computed with its row. One as large as the rows is not stored at
  // all.
  void take_in(const Definition& producer) {
    const std::string& stage = producer.store.stage;
    const Buffer& buffer = producer.store.buffer;
    Schedule moved = schedule_;
    if (typical_count(buffer) < row_count_ ||
        !attempt(moved, [&](Schedule& trial) { trial.compute_at(stage, row_); }))
      return;
    if (static_count(moved.stage(stage).buffer) == 1) {
      schedule_ = std::move(moved);
      if (!producer.reductions.empty()) reductions_.push_back(producer);
    } else if (same_dims(buffer.dims(), last_.store.buffer.dims())) {
      attempt(schedule_, [&](Schedule& trial) { trial.compute_inline(stage); });
    }
  }

  void give_rows_blocks(Schedule& schedule, int64_t threads) const {
    for (const Definition& reduction : reductions_) {
      const std::string combining =
          reduce_across(schedule, fuse_all(schedule, names_of(reduction.reductions)), threads);
      reduce_across(schedule, schedule.loops_around(combining).back(), kCombiningThreads);
    }
    if (!within_row_.empty()) {
      const auto [turns, thread] = schedule.split(fuse_all(schedule, names_of(within_row_)), threads);
      schedule.reorder({thread, turns});
      schedule.bind(thread, "threadIdx.x");
    }
    schedule.bind(row_, "blockIdx.x");
  }

  // Gives each thread a partial result. Returns the stage that combines them.
  static std::string reduce_across(Schedule& schedule, const std::string& loop, int64_t threads) {
    const auto [turns, thread] = schedule.split(loop, threads, Tail::kPad);
    schedule.reorder({thread, turns});
    std::string combining = schedule.rfactor(thread);
    schedule.bind(thread, "threadIdx.x");
    return combining;
  }

  Schedule& schedule_;
  Definition last_;
  std::vector<Definition> producers_;
  std::vector<Definition> reductions_;  // Of the producers, those that are computed with the rows.
  std::string row_;
  int64_t row_count_ = 0;
  std::vector<Loop> within_row_;
};

}  // namespace

void divide_long_reduction(Schedule& schedule, const std::string& stage) {
  const std::optional<Definition> reduction = free_stage(schedule.kernel(), stage);
  if (!reduction || typical_iterations(reduction->axes) >= kManyRows ||
      typical_iterations(reduction->reductions) < kTermsPerThread * kTermsPerBlock)
    return;
  attempt(schedule, [&](Schedule& trial) {
    trial.rfactor(
        trial.split(fuse_all(trial, names_of(reduction->reductions)), kTermsPerBlock, Tail::kPad).first);
  });
}

std::string schedule_rows(Schedule& schedule, const std::string& stage) {
  std::string description;
  attempt(schedule, [&](Schedule& trial) {
    const std::string last = trial.stage(stage).initial.defined() ? trial.cache_write(stage) : stage;
    description = RowRule(trial, free_stage(trial.kernel(), last).value()).apply();
  });
  return description;
}

}  // namespace vtakit::codegen::gpu
