// Tiles matrix products and convolutions in shared memory.
#include <algorithm>
#include <bit>

#include "compiler/host/gpu/rules.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/product.h"
#include "support/integers.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Expr;
using kernel::Loop;
using kernel::Product;
using kernel::Schedule;

constexpr int64_t kSquareSide = 16;  // Of a block of kBlockThreads.
constexpr int64_t kLongestSide = 64;
constexpr int64_t kMaxRepeats = 4;
constexpr int64_t kMaxDepth = 16;
// About as many as a GPU has multiprocessors.
constexpr int64_t kEnoughBlocks = 64;

// A tile's rows or columns. Neighbouring threads take neighbouring ones, so their accesses coalesce.
struct Side {
  int64_t threads;
  int64_t repeats;

  int64_t length() const { return threads * repeats; }
};

struct Tiling {
  Side rows;
  Side columns;
  int64_t depth;
};

int64_t covering(int64_t length, int64_t most) {
  return std::bit_ceil<uint64_t>(std::clamp<int64_t>(length, 1, most));
}

// The more sums a thread holds, the fewer loads each needs. A small product gives some up for more blocks.
Tiling choose_tiling(const Product& product) {
  const int64_t rows = typical_iterations(product.rows);
  const int64_t columns = typical_iterations(product.columns);
  const int64_t across =
      covering(columns, std::min(kBlockThreads / covering(rows, kSquareSide), kLongestSide));
  const int64_t down = covering(rows, std::min(kBlockThreads / across, kLongestSide));
  Tiling tiling{{down, covering(ceil_div(rows, down), kMaxRepeats)},
                {across, covering(ceil_div(columns, across), kMaxRepeats)},
                covering(typical_iterations(product.depth), kMaxDepth)};
  for (Side* side : {&tiling.rows, &tiling.columns}) {
    const int64_t tiles = ceil_div(rows, tiling.rows.length()) * ceil_div(columns, tiling.columns.length());
    if (tiles < kEnoughBlocks / std::max<int64_t>(typical_iterations(product.batch), 1))
      side->repeats = std::min<int64_t>(side->repeats, 2);
  }
  return tiling;
}

bool is_contiguous_in_depth(const Product& product, const Expr& factor) {
  const kernel::Exprs loads = loads_in(factor);
  if (loads.empty() || product.depth.empty()) return false;
  const Expr largest = largest_of(loads);
  // A window's taps are contiguous too, but few, and so are the pixels that they slide over.
  const Loop& deepest = product.depth.back();
  const auto steps_by_one = [&](const Loop& loop) { return stride_along(largest, loop) == 1; };
  return steps_by_one(deepest) && std::ranges::none_of(product.rows, steps_by_one) &&
         std::ranges::none_of(product.columns, steps_by_one);
}

// A grouped convolution's channel picks the input as well as the weights. Whole groups of it pick only
// weights.
void separate_groups(Schedule& schedule, const std::string& stage, const Product& product) {
  for (const Loop& loop : product.batch) {
    const int64_t period = period_in(schedule.stage(stage).value, loop);
    if (period > 1) return void(schedule.split(loop.name, period));
  }
}

class ProductRule {
 public:
  ProductRule(Schedule& schedule, const Product& product)
      : schedule_(schedule), product_(product), tiling_(choose_tiling(product)) {}

  std::string apply(const std::string& stage, bool with_reader) {
    const auto [rows, columns, depth] = tiling_;
    const kernel::ProductStages stages =
        schedule_.as_product(stage, {rows.length(), columns.length(), depth});
    const kernel::Buffer sums = schedule_.stage(stages.product).buffer;
    if (with_reader) schedule_.compute_inline(stage);
    const Names readers = readers_of(schedule_.kernel(), sums);
    require(readers.size() == 1, "several stages read the sums");

    const Names blocks = tile_results(readers.front(), sums);
    compute_tile_at(stages.product, blocks.back(), rows.length() * columns.length());
    const std::string steps = tile_sums(stages.product);
    fetch(stages.left, steps, rows, is_contiguous_in_depth(product_, product_.left));
    fetch(stages.right, steps, columns, is_contiguous_in_depth(product_, product_.right));
    schedule_.bind(fuse_all(schedule_, blocks), "blockIdx.x");
    return fmt::format("tiles of {}x{} in shared memory", rows.length(), columns.length());
  }

 private:
  // The innermost `count` loops around a stage.
  Names last_loops(const std::string& stage, size_t count) const {
    const Names loops = schedule_.loops_around(stage);
    return {loops.end() - count, loops.end()};
  }

  // Returns the loops over tiles.
  Names tile_results(const std::string& reader, const kernel::Buffer& sums) {
    const std::optional<Nest> nest = nest_of(schedule_.kernel(), reader);
    require(nest && nest->reductions.empty(), "the reader is not pointwise");
    const kernel::Exprs index = loads_of({nest->store}, sums).at(0)->operands;
    std::array<Names, 3> axes;  // The batch's loops, the rows' and the columns'.
    for (const std::string& name : schedule_.loops_around(reader)) {
      const Loop& loop = schedule_.loop(name);
      if (loop.role == kernel::Role::kSequential) continue;
      axes[uses(index[2], loop.var) ? 2 : uses(index[1], loop.var) ? 1 : 0].push_back(name);
    }
    require(!axes[1].empty() && !axes[2].empty(), "the reader takes only some of the sums");
    Names order;
    for (const Names& axis : axes) order.insert(order.end(), axis.begin(), axis.end());
    schedule_.reorder(order);

    const auto [down, row] = schedule_.split(fuse_all(schedule_, axes[1]), tiling_.rows.length());
    const auto [across, column] = schedule_.split(fuse_all(schedule_, axes[2]), tiling_.columns.length());
    share_tile({down, across}, row, {}, column);
    axes[0].insert(axes[0].end(), {down, across});
    return axes[0];
  }

  // Returns the loop over steps in depth.
  std::string tile_sums(const std::string& stage) {
    const Names loops = last_loops(stage, 3);
    const auto [steps, step] = schedule_.split(loops[2], tiling_.depth);
    share_tile({steps}, loops[0], {step}, loops[1]);
    schedule_.unroll(step);
    return steps;
  }

  // Deals a tile's rows and columns out to the threads. `outside` go around the threads' loops, `inside`
  // within.
  void share_tile(Names outside, const std::string& row, const Names& inside, const std::string& column) {
    const auto [own_row, y] = schedule_.split(row, tiling_.rows.threads);
    const auto [own_column, x] = schedule_.split(column, tiling_.columns.threads);
    outside.insert(outside.end(), {y, x});
    outside.insert(outside.end(), inside.begin(), inside.end());
    outside.insert(outside.end(), {own_row, own_column});
    schedule_.reorder(outside);
    bind_threads(y, x);
    schedule_.unroll(own_row);
    schedule_.unroll(own_column);
  }

  // All threads load the tile together, along the axis on which its source is contiguous.
  void fetch(const std::string& stage, const std::string& steps, const Side& side, bool along_depth) {
    compute_tile_at(stage, steps, tiling_.depth * side.length());
    Names loops = last_loops(stage, 2);
    if (along_depth) {
      std::ranges::reverse(loops);
      schedule_.reorder(loops);
    }
    const auto [turns, thread] =
        schedule_.split(fuse_all(schedule_, loops), tiling_.rows.threads * tiling_.columns.threads);
    const auto [y, x] = schedule_.split(thread, tiling_.columns.threads);
    schedule_.reorder({y, x, turns});
    bind_threads(y, x);
    schedule_.unroll(turns);
  }

  void bind_threads(const std::string& y, const std::string& x) {
    schedule_.bind(y, "threadIdx.y");
    schedule_.bind(x, "threadIdx.x");
  }

  void compute_tile_at(const std::string& stage, const std::string& loop, int64_t elements) {
    schedule_.compute_at(stage, loop);
    require(static_count(schedule_.stage(stage).buffer) == elements, "a block reads more than one tile");
  }

  Schedule& schedule_;
  const Product& product_;
  Tiling tiling_;
};

bool is_read_in_place(const kernel::Kernel& kernel, const kernel::Buffer& buffer) {
  const Names readers = readers_of(kernel, buffer);
  const std::optional<kernel::Definition> reader =
      readers.size() == 1 ? free_stage(kernel, readers.front()) : std::nullopt;
  return reader && std::ranges::all_of(loads_in(reader->store.value), [&](const Expr& load) {
           return load->buffer != buffer || reads_in_place(*reader, load);
         });
}

}  // namespace

std::string schedule_product(Schedule& schedule, const std::string& stage) {
  const std::optional<Product> plain = find_product(schedule.kernel(), stage);
  if (!plain) return "";
  Schedule grouped = schedule;
  if (plain->rows.empty()) separate_groups(grouped, stage, *plain);
  const std::optional<Product> product = find_product(grouped.kernel(), stage);
  if (!product || typical_iterations(product->rows) < 2 || typical_iterations(product->columns) < 2)
    return "";

  std::string description;
  const auto tile = [&](bool with_reader) {
    return attempt(grouped, [&](Schedule& trial) {
      description = ProductRule(trial, *product).apply(stage, with_reader);
    });
  };
  if ((is_read_in_place(grouped.kernel(), grouped.stage(stage).buffer) && tile(true)) || tile(false))
    schedule = std::move(grouped);
  return description;
}

}  // namespace vtakit::codegen::gpu
