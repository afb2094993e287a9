// The queues of vta_issue.sv as the times at which things pass through them, and the account of a module's
// cycles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "hardware/isa/counters.h"

namespace vtakit::timing {

// A push or a pop shows on the other side in the next cycle. Each answer is empty until the other side has
// been timed far enough to give it.
class TokenQueue {
 public:
  TokenQueue(int64_t depth, int64_t spare) : depth_(depth), pushes_(spare, -1) {}

  int64_t spare() const { return std::ssize(pushes_) - std::ssize(pops_); }

  std::optional<int64_t> earliest_pop() const {
    if (spare() == 0) return std::nullopt;
    return pushes_[pops_.size()] + 1;
  }
  std::optional<int64_t> earliest_push() const {
    if (spare() == depth_) return std::nullopt;
    return std::ssize(pushes_) < depth_ ? 0 : pops_[pushes_.size() - depth_] + 1;
  }
  void pop(int64_t cycle) { pops_.push_back(cycle); }
  void push(int64_t cycle) { pushes_.push_back(cycle); }

 private:
  int64_t depth_;
  std::vector<int64_t> pushes_;
  std::vector<int64_t> pops_;
};

// An instruction moves from the queue to its head register as the one before it retires, and no sooner than
// two cycles after its dispatch.
class InstructionQueue {
 public:
  explicit InstructionQueue(int64_t depth) : depth_(depth) {}

  std::optional<int64_t> earliest_dispatch() const {
    if (std::ssize(entries_) < depth_) return 0;
    const size_t blocker = entries_.size() - depth_;
    if (blocker > head_) return std::nullopt;
    return entries_[blocker].moved + 1;
  }
  void dispatch(int64_t index, int64_t cycle) { entries_.push_back({index, std::max(cycle + 2, retired_)}); }

  bool empty() const { return head_ == entries_.size(); }
  int64_t head_index() const { return entries_[head_].index; }
  int64_t head_arrival() const { return entries_[head_].moved + 1; }

  void retire(int64_t cycle) {
    retired_ = cycle;
    if (++head_ < entries_.size()) entries_[head_].moved = std::max(entries_[head_].moved, cycle);
  }

 private:
  struct Entry {
    int64_t index;
    int64_t moved;  // final once the entry is the head
  };

  int64_t depth_;
  std::vector<Entry> entries_;
  size_t head_ = 0;
  int64_t retired_ = 0;
};

// Gives each cycle to the first cause that claims it.
class CycleAccount {
 public:
  void busy_until(int64_t cycle) { cycles_.busy += claim(cycle); }
  void stalled_until(int64_t cycle, Stall cause) { cycles_.stalled(cause) += claim(cycle); }

  // Moves cycles that were claimed as busy.
  void reassign(int64_t cycles, Stall cause) {
    cycles_.busy -= cycles;
    cycles_.stalled(cause) += cycles;
  }

  int64_t claimed() const { return claimed_; }
  const UnitCycles& cycles() const { return cycles_; }

 private:
  int64_t claim(int64_t until) {
    const int64_t cycles = std::max<int64_t>(until - claimed_, 0);
    claimed_ += cycles;
    return cycles;
  }

  int64_t claimed_ = 0;
  UnitCycles cycles_;
};

}  // namespace vtakit::timing
