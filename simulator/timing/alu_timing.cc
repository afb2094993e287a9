#include "simulator/timing/alu_timing.h"

#include <array>
#include <optional>

#include "hardware/isa/fault.h"

namespace vtakit::timing {
namespace {

// An amount added to the two row indices.
struct Offset {
  int64_t dst = 0;
  int64_t src = 0;

  Offset plus(int64_t count, Offset factor) const {
    return {dst + count * factor.dst, src + count * factor.src};
  }
};

// Of the deepest operation, on the widest block.
constexpr int kMostStages = 15;

// What decides when later steps may issue. ACC has one read port; the source rows last read are held.
class Pipeline {
 public:
  Pipeline(const Instruction& instruction, int stages)
      : latency_(stages + 2),
        source_rows_(source_rows(instruction)),
        reads_dst_(alu_operation(instruction.operation).reads_dst()) {}

  int64_t now() const { return now_; }

  void step(int64_t dst, int64_t src) {
    if (reads_dst_ && source_rows_ > 0 && held_ != src) {
      for (int row = 0; row < source_rows_; ++row) read(src + row);
      held_ = src;
    }
    read(reads_dst_ ? dst : src);
    // NOLINTNEXTLINE(modernize-use-ranges): ranges::shift_right is C++23
    std::shift_right(writes_.begin(), writes_.begin() + latency_ - 1, 1);
    writes_[0] = {dst, now_ - 1 + latency_};
    if (dst >= src && dst < src + source_rows_) held_.reset();
  }

  // Whether this is `earlier` again, but for the time and for rows that are `factor` further on.
  bool repeats(const Pipeline& earlier, Offset factor) const {
    for (int age = 0; age < latency_ - 1; ++age) {
      const int64_t left = std::max<int64_t>(writes_[age].visible - now_, 0);
      if (left != std::max<int64_t>(earlier.writes_[age].visible - earlier.now_, 0)) return false;
      if (left > 0 && writes_[age].row != earlier.writes_[age].row + factor.dst) return false;
    }
    return earlier.held_ ? held_ == *earlier.held_ + factor.src : !held_;
  }

  void skip(int64_t cycles, Offset rows) {
    now_ += cycles;
    for (Write& write : writes_) write = {write.row + rows.dst, write.visible + cycles};
    if (held_) *held_ += rows.src;
  }

 private:
  struct Write {
    int64_t row = 0;
    int64_t visible = 0;
  };

  void read(int64_t row) {
    for (const Write& write : std::span(writes_).first(latency_ - 1)) {
      if (write.row == row) now_ = std::max(now_, write.visible);
    }
    ++now_;
  }

  int latency_;  // from a step's issue until a read would see its result
  int source_rows_;
  bool reads_dst_;
  int64_t now_ = 0;
  std::optional<int64_t> held_;
  std::array<Write, kMostStages + 1> writes_{};  // newest first
};

// Whether no step reads as a source any row that a step writes.
bool sources_are_apart(const Instruction& instruction, std::span<const MicroOp> micro_ops) {
  const Loops& loops = instruction.loops;
  const auto [first_dst, last_dst] = std::ranges::minmax(micro_ops, {}, &MicroOp::dst);
  const auto [first_src, last_src] = std::ranges::minmax(micro_ops, {}, &MicroOp::src);
  const Offset end = Offset{last_dst.dst + 1, last_src.src + source_rows(instruction)}
                         .plus(loops.iter_out - 1, {loops.dst_out, loops.src_out})
                         .plus(loops.iter_in - 1, {loops.dst_in, loops.src_in});
  return source_rows(instruction) == 0 || end.dst <= first_src.src || end.src <= first_dst.dst;
}

// Runs a loop until the pipeline settles into a rhythm, then skips the rest. That is sound where the loop
// moves sources and destinations alike, or they never meet.
template <typename Body>
void repeat(Pipeline& pipeline, int64_t count, Offset origin, Offset factor, bool apart, const Body& body) {
  for (int64_t done = 0; done < count;) {
    const Pipeline before = pipeline;
    body(origin.plus(done++, factor));
    if ((apart || factor.dst == factor.src) && pipeline.repeats(before, factor)) {
      const int64_t left = count - done;
      return pipeline.skip(left * (pipeline.now() - before.now()), Offset{}.plus(left, factor));
    }
  }
}

int64_t walk_steps(const Instruction& instruction, int stages, std::span<const MicroOp> micro_ops) {
  const Loops& loops = instruction.loops;
  const bool apart = sources_are_apart(instruction, micro_ops);
  Pipeline pipeline(instruction, stages);
  repeat(pipeline, loops.iter_out, {}, {loops.dst_out, loops.src_out}, apart, [&](Offset outer) {
    repeat(pipeline, loops.iter_in, outer, {loops.dst_in, loops.src_in}, apart, [&](Offset inner) {
      for (const MicroOp& micro_op : micro_ops)
        pipeline.step(micro_op.dst + inner.dst, micro_op.src + inner.src);
    });
  });
  return pipeline.now();
}

}  // namespace

int64_t AluTiming::issue_cycles(const Instruction& instruction, int stages,
                                std::span<const MicroOp> micro_ops) {
  const Loops& loops = instruction.loops;
  const int sources = source_rows(instruction);
  shape_ = {static_cast<int64_t>(instruction.operation),
            sources,
            loops.iter_out,
            loops.iter_in,
            loops.dst_out,
            loops.dst_in,
            loops.src_out,
            loops.src_in};
  for (const MicroOp& micro_op : micro_ops) {
    shape_.push_back(micro_op.dst - micro_ops[0].dst);
    if (sources > 0) shape_.push_back(micro_op.src - micro_ops[0].dst);
  }
  const auto [entry, is_new] = cycles_by_shape_.try_emplace(shape_);
  if (is_new) entry->second = walk_steps(instruction, stages, micro_ops);
  return entry->second;
}

}  // namespace vtakit::timing
