#include "support/arena.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "support/integers.h"

namespace vtakit {
namespace {

struct Extent {
  int64_t begin = 0;
  int64_t end = 0;
};

// A set of bytes, kept as disjoint extents. Neighbours merge, so a well packed set stays short.
class ByteSet {
 public:
  void insert(Extent extent) {
    auto next = ends_.upper_bound(extent.begin);
    if (next != ends_.begin() && std::prev(next)->second >= extent.begin) --next;
    while (next != ends_.end() && next->first <= extent.end) {
      extent = {std::min(extent.begin, next->first), std::max(extent.end, next->second)};
      next = ends_.erase(next);
    }
    ends_.emplace(extent.begin, extent.end);
  }

  void append_to(std::vector<Extent>& extents) const {
    for (const auto& [begin, end] : ends_) extents.push_back({begin, end});
  }

 private:
  std::map<int64_t, int64_t> ends_;
};

// Which bytes are taken when: a segment tree over steps.
class Occupancy {
 public:
  explicit Occupancy(int64_t steps) : leaves_(std::bit_ceil<uint64_t>(steps)), nodes_(2 * leaves_) {}

  void take(const ArenaBlock& block, Extent extent) {
    visit(block, [&](Node& node, bool covered) {
      node.at_some_step.insert(extent);
      if (covered) node.at_every_step.insert(extent);
    });
  }

  // Everything taken at some step of the block's life, by rising offset. The extents may overlap.
  std::vector<Extent> taken_during(const ArenaBlock& block) {
    std::vector<Extent> extents;
    visit(block, [&](const Node& node, bool covered) {
      (covered ? node.at_some_step : node.at_every_step).append_to(extents);
    });
    std::ranges::sort(extents, {}, &Extent::begin);
    return extents;
  }

 private:
  struct Node {
    ByteSet at_some_step;
    ByteSet at_every_step;
  };

  // Visits the nodes that meet the block's life, down to those that it covers whole.
  template <typename Visitor>
  void visit(const ArenaBlock& block, const Visitor& visitor, int64_t node = 1) {
    const int64_t width = leaves_ / std::bit_floor<uint64_t>(node);
    const int64_t first = node * width - leaves_;
    const int64_t last = first + width - 1;
    if (block.last_use < first || last < block.first_use) return;
    const bool covered = block.first_use <= first && last <= block.last_use;
    visitor(nodes_[node], covered);
    if (covered) return;
    visit(block, visitor, 2 * node);
    visit(block, visitor, 2 * node + 1);
  }

  int64_t leaves_;
  std::vector<Node> nodes_;
};

// The start of the tightest gap that holds `size_bytes`, or else the end of all that is taken.
int64_t best_fit(std::span<const Extent> taken, int64_t size_bytes) {
  int64_t cursor = 0;
  Extent best{-1, INT64_MAX - 1};
  for (const Extent& extent : taken) {
    const int64_t gap_bytes = extent.begin - cursor;
    if (gap_bytes >= size_bytes && gap_bytes < best.end - best.begin) best = {cursor, extent.begin};
    cursor = std::max(cursor, extent.end);
  }
  return best.begin >= 0 ? best.begin : cursor;
}

// Rounds the sizes up, and renumbers the steps from 0 without gaps. Returns the number of steps.
int64_t normalise(std::vector<ArenaBlock>& blocks, int64_t alignment_bytes) {
  std::vector<int64_t> steps;
  for (const ArenaBlock& block : blocks) steps.insert(steps.end(), {block.first_use, block.last_use});
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
  const auto rank_of = [&](int64_t step) { return std::ranges::lower_bound(steps, step) - steps.begin(); };
  for (ArenaBlock& block : blocks) {
    block = {round_up(block.size_bytes, alignment_bytes), rank_of(block.first_use), rank_of(block.last_use)};
  }
  return std::ssize(steps);
}

int64_t peak_live_bytes(std::span<const ArenaBlock> blocks, int64_t steps) {
  std::vector<int64_t> live_bytes(steps + 1);
  for (const ArenaBlock& block : blocks) {
    live_bytes[block.first_use] += block.size_bytes;
    live_bytes[block.last_use + 1] -= block.size_bytes;
  }
  std::partial_sum(live_bytes.begin(), live_bytes.end(), live_bytes.begin());
  return std::ranges::max(live_bytes);
}

}  // namespace

// Largest first, each into the tightest gap that its contemporaries leave.
ArenaPlan plan_arena(std::span<const ArenaBlock> blocks, int64_t alignment_bytes) {
  std::vector<ArenaBlock> aligned(blocks.begin(), blocks.end());
  const int64_t steps = normalise(aligned, alignment_bytes);
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t index) { return aligned[index].size_bytes; });

  ArenaPlan plan{.offsets = std::vector<int64_t>(blocks.size()),
                 .peak_live_bytes = peak_live_bytes(aligned, steps)};
  Occupancy occupancy(steps);
  for (const size_t index : order) {
    const ArenaBlock& block = aligned[index];
    if (block.size_bytes == 0) break;
    const int64_t offset = best_fit(occupancy.taken_during(block), block.size_bytes);
    occupancy.take(block, {offset, offset + block.size_bytes});
    plan.offsets[index] = offset;
    plan.total_bytes = std::max(plan.total_bytes, offset + block.size_bytes);
  }
  return plan;
}

}  // namespace vtakit
