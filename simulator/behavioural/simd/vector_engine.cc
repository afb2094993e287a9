// The fast engine: it owns the buffers, plans each GEMM, and leaves the loops to a set of kernels.
#include <algorithm>
#include <utility>

#include "simulator/behavioural/lanes.h"
#include "simulator/behavioural/simd/kernels.h"
#include "simulator/behavioural/steps.h"
#include "support/integers.h"
#include "support/pages.h"

namespace vtakit::behavioural {
namespace {

constexpr int64_t kVectorBytes = 64;

enum Region : uint8_t { kInp, kWgt, kAcc, kTable, kIsDiagonal, kOffDiagonal, kUnpacked, kEnd };

// Where each region starts in one allocation.
std::array<int64_t, kEnd + 1> lay_out(const Config& config, const Kernels& kernels) {
  const auto bytes = [&](Memory memory) { return config.depth(memory) * config.element_bytes(memory); };
  const std::array<int64_t, kEnd> sizes{bytes(Memory::kInp) * kernels.operand_bytes + kVectorBytes,
                                        bytes(Memory::kWgt) * kernels.operand_bytes,
                                        bytes(Memory::kAcc),
                                        bytes(Memory::kTable),
                                        config.depth(Memory::kWgt),
                                        config.element_bytes(Memory::kWgt),
                                        config.element_bytes(Memory::kWgt)};
  std::array<int64_t, kEnd + 1> starts{};
  for (size_t i = 0; i < sizes.size(); ++i) starts[i + 1] = starts[i] + round_up(sizes[i], kVectorBytes);
  return starts;
}

class VectorEngine : public Engine {
 public:
  VectorEngine(const Config& config, const Kernels& kernels)
      : config_(config), kernels_(kernels), planner_(config), memory_(lay_out(config, kernels)[kEnd]) {
    const auto region = [&, starts = lay_out(config, kernels)](Region name) {
      return &memory_.bytes()[starts[name]];
    };
    buffers_ = {config.batch(),       config.block_in(),
                config.block_out(),   region(kInp),
                region(kWgt),         reinterpret_cast<int32_t*>(region(kAcc)),
                region(kTable),       reinterpret_cast<bool*>(region(kIsDiagonal)),
                region(kOffDiagonal), region(kUnpacked)};

    std::fill_n(region(kOffDiagonal), config.element_bytes(Memory::kWgt), std::byte{0xff});
    for (int o = 0; o < config.block_out(); ++o) {
      region(kOffDiagonal)[o * config.block_in() + o % config.block_in()] = std::byte{0};
    }
    // Every engine starts from zeros, however it writes them.
    kernels_.load(buffers_, {.memory = Memory::kInp, .x_size = config.depth(Memory::kInp), .y_pad_after = 1},
                  nullptr, 0);

    for (int b = 0; b < config.batch(); ++b)
      batch_rows_.push_back({b * config.block_out(), b * config.block_in()});
    single_step_ = {.rows = batch_rows_, .columns = {0}, .terms = {0}, .weights = {0}};
  }

  void load(const Transfer& transfer, const std::byte* window, int8_t border) override {
    kernels_.load(buffers_, transfer, window, border);
  }

  void store(const Transfer& transfer, std::byte* window) override {
    kernels_.store(buffers_, transfer, window);
  }

  void gemm(const Instruction& instruction, std::span<const MicroOp> micro_ops,
            const ArraySettings& settings) override {
    const ArrayMode& mode = settings.mode;
    const Loops& loops = instruction.loops;
    const int64_t values = int64_t{config_.batch()} * config_.block_out();
    void* const all_inputs = buffers_.inp;
    if (mode.one_sample) keep_one_sample(loops, micro_ops, mode.sample);
    if (mode.residual) {
      old_.resize(config_.depth(Memory::kAcc) * values);
      for_each_run(loops, micro_ops, [&](int64_t row, int64_t /*outer*/, int64_t /*run*/) {
        for (int64_t inner = 0; inner < loops.iter_in; ++inner, row += loops.dst_in)
          std::copy_n(buffers_.acc + row * values, values, &old_[row * values]);
      });
      Instruction anew = instruction;
      anew.overwrite = true;
      accumulate(anew, micro_ops, mode);
    } else {
      accumulate(instruction, micro_ops, mode);
    }
    buffers_.inp = all_inputs;
    if (!mode.requantize) return;
    for_each_run(loops, micro_ops, [&](int64_t row, int64_t outer, int64_t run) {
      const int32_t* scale = settings.scales + mode.scale_element(outer, run) * 2 * config_.block_out();
      kernels_.finish(buffers_,
                      {settings, scale, buffers_.acc + row * values,
                       mode.residual ? &old_[row * values] : nullptr, loops.iter_in, loops.dst_in * values});
    });
  }

  void alu(const Instruction& instruction, std::span<const MicroOp> micro_ops, Clamp clamp) override {
    if (!alu_operation(instruction.operation).reads_dst())
      return move_across_lanes(config_, instruction, micro_ops, buffers_.acc);
    kernels_.sweep(buffers_, instruction, micro_ops, clamp);
  }

 private:
  // Visits the row of each run of micro-ops in the inner loop's first iteration.
  static void for_each_run(const Loops& loops, std::span<const MicroOp> micro_ops, const auto& visit) {
    for (int64_t index = 0, run = 0; index < std::ssize(micro_ops); ++index) {
      if (index > 0 && micro_ops[index].dst == micro_ops[index - 1].dst) continue;
      for (int64_t outer = 0; outer < loops.iter_out; ++outer)
        visit(micro_ops[index].dst + outer * loops.dst_out, outer, run);
      ++run;
    }
  }

  // Points the kernels at a copy of the INP rows in reach, in which the other samples are zero.
  void keep_one_sample(const Loops& loops, std::span<const MicroOp> micro_ops, int sample) {
    const auto [least, most] = std::ranges::minmax(micro_ops, {}, &MicroOp::src);
    const int64_t end =
        most.src + (loops.iter_out - 1) * loops.src_out + (loops.iter_in - 1) * loops.src_in + 1;
    const int64_t bytes = int64_t{config_.block_in()} * kernels_.operand_bytes;
    one_sample_.resize(config_.depth(Memory::kInp) * config_.batch() * bytes + kVectorBytes);
    const auto* all = static_cast<const std::byte*>(std::exchange(buffers_.inp, one_sample_.data()));
    kernels_.load(
        buffers_,
        {.memory = Memory::kInp, .sram_base = least.src, .x_size = end - least.src, .y_pad_after = 1},
        nullptr, 0);
    for (int64_t row = least.src; row < end && sample < config_.batch(); ++row) {
      const int64_t at = (row * config_.batch() + sample) * bytes;
      std::copy_n(all + at, bytes, &one_sample_[at]);
    }
  }

  void accumulate(const Instruction& instruction, std::span<const MicroOp> micro_ops, const ArrayMode& mode) {
    if (mode.window || mode.maximum) {
      kernels_.step(config_, buffers_, instruction, micro_ops, mode);
    } else if (instruction.reset) {
      kernels_.sweep(buffers_, instruction, micro_ops, {});
    } else if (const GemmPlan* plan = planner_.plan(instruction, micro_ops)) {
      const auto [dst, src, wgt] = micro_ops.front();
      const int64_t start = instruction.depthwise ? instruction.loops.wgt_out * config_.block_in() : 0;
      for (const Panel& panel : plan->panels) {
        multiply(instruction, panel, {dst, src, start + wgt, instruction.overwrite});
      }
    } else {
      for_each_step(config_, instruction, micro_ops,
                    [&](const Step& step) { multiply(instruction, single_step_, step); });
    }
  }

  void multiply(const Instruction& instruction, const Panel& panel, const Step& first) {
    const auto is_diagonal = [&](int32_t weight) { return buffers_.is_diagonal[first.wgt + weight]; };
    Product product = Product::kDense;
    if (instruction.depthwise) {
      product = Product::kDepthwise;
    } else if (std::ranges::all_of(panel.weights, is_diagonal)) {
      product = Product::kDiagonal;
    }
    kernels_.multiply(buffers_, {panel, first.dst, first.src, first.wgt, product, first.overwrites});
  }

  Config config_;
  const Kernels& kernels_;
  GemmPlanner planner_;
  Pages memory_;
  Buffers buffers_{};
  std::vector<PanelRow> batch_rows_;
  Panel single_step_;
  std::vector<std::byte> one_sample_;
  std::vector<int32_t> old_;  // ACC, as it was before the runs of a fused residual
};

}  // namespace

std::unique_ptr<Engine> make_vector_engine(const Config& config, const Kernels& kernels) {
  return std::make_unique<VectorEngine>(config, kernels);
}

}  // namespace vtakit::behavioural
