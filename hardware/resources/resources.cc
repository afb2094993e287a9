// Memories and multipliers are counted from the RTL's structure. Logic is a sum over the RTL's parts, each a
// count from the config times a cost that Yosys gave.
#include "hardware/resources/resources.h"

#include <cmath>
#include <limits>

#include "hardware/isa/encoding.h"
#include "hardware/isa/microarchitecture.h"
#include "support/integers.h"

namespace vtakit {
namespace {

struct Logic {
  double luts;
  double flip_flops;
};

// Fetch, the burst cutters, the ports, the loop counters and the registers.
constexpr Logic kControl{4450, 2950};
// The beat registers, and the multiplexers that pick elements out of a beat.
constexpr Logic kPerBusBit{1.5, 3};
// The adder trees, and the registers after each of their two stages.
constexpr Logic kPerProduct{22.2, 0};
constexpr Logic kPerPartialSum{0, 19.2};
// An operand's register, and its share of those that gather beats, and of the gates that pad.
constexpr Logic kPerOperand{8, 15.5};
// One accumulator lane: forwarding, the base ALU and the ways into ACC.
constexpr Logic kPerLane{683, 231};
// Each bank picks its element from the beat, and a read picks among the banks.
constexpr Logic kPerBankedBit{0.33, 0};

// The extensions outside the ALU, whose operations have their costs in hardware/isa/alu.h.
constexpr Logic kDepthwisePerWeight{5, 0};
constexpr Logic kPadValuePerInput{1, 0.5};
constexpr Logic kOverwritePerLane{16, 0};
constexpr Logic kWideStorePerBusBit{1, 0};
constexpr Logic kPackedWeightsPerBusBit{3, 0};

// Up to this depth a memory is cheaper in LUTs.
constexpr int kDeepestLutRam = 64;

class ResourceSum {
 public:
  void add(const Logic& cost, double count) {
    luts_ += cost.luts * count;
    flip_flops_ += cost.flip_flops * count;
  }

  void add_memory(int64_t width, int64_t depth, int64_t copies = 1) {
    if (depth <= kDeepestLutRam) {
      // Four LUTs hold 32 x 6 or 64 x 3 bits, and the output needs a register.
      add({4.0 * ceil_div(width, depth <= 32 ? 6 : 3), 1.0 * width}, copies);
      return;
    }
    int64_t fewest_halves = std::numeric_limits<int64_t>::max();
    for (const auto& [shape_width, shape_depth] : kHalfShapes) {
      fewest_halves = std::min(fewest_halves, ceil_div(width * ceil_div(depth, shape_depth), shape_width));
    }
    block_rams_ += 0.5 * fewest_halves * copies;
  }

  Resources total(int64_t dsps) const {
    return {std::llround(luts_), std::llround(flip_flops_), dsps, block_rams_};
  }

 private:
  // The widths and depths that half a block RAM can take.
  static constexpr std::array<std::pair<int, int>, 6> kHalfShapes{
      {{36, 512}, {18, 1024}, {9, 2048}, {4, 4096}, {2, 8192}, {1, 16384}}};

  double luts_ = 0;
  double flip_flops_ = 0;
  double block_rams_ = 0;
};

void add_memories(const Config& config, ResourceSum& sum) {
  using enum Memory;
  for (const Memory memory : {kUop, kWgt, kInp, kAcc, kOut}) {
    const int banks = 1 << log_banks(config, memory);
    const int64_t bits =
        memory == kUop ? micro_op_layout(config).total_bits() : 8 * config.element_bytes(memory);
    sum.add_memory(bits, config.depth(memory) / banks, banks);
    if (banks > 1) sum.add(kPerBankedBit, bits * banks * (banks + 1));
  }
  if (config.extensions.wide_store)
    sum.add_memory(8 * config.element_bytes(kOutHigh), config.depth(kOutHigh));
  constexpr int kIndexBits = 32;
  sum.add_memory(8 * Encoding(config).instruction_bytes() + kIndexBits, config.insn_queue_depth(),
                 kUnitCount);
}

}  // namespace

Resources estimate_resources(const Config& config) {
  const int lanes = config.batch() * config.block_out();
  const int weights = config.block_in() * config.block_out();
  const int inputs = config.batch() * config.block_in();
  const int groups = 1 << config.log_block_in / 2;  // as in vta_pkg.sv
  const Extensions& on = config.extensions;

  ResourceSum sum;
  add_memories(config, sum);
  sum.add(kControl, 1);
  sum.add(kPerBusBit, 8 * config.bus_bytes());
  sum.add(kPerProduct, config.macs_per_step());
  sum.add(kPerPartialSum, lanes * (groups + 1));
  sum.add(kPerOperand, weights + inputs);
  sum.add(kPerLane, lanes);
  int64_t dsps = config.macs_per_step() / 2;
  for (const AluOperation& operation : kAluOperations) {
    // INTERPOLATE's cost is what it adds to REQUANT's pipeline, which it needs even where REQUANT is off.
    if (!operation.exists_with(on) && !(operation.number == AluOp::kRequant && on.interpolate)) continue;
    sum.add({1.0 * operation.cost.luts, 1.0 * operation.cost.flip_flops}, lanes);
    dsps += int64_t{operation.cost.dsps} * lanes;
  }
  if (on.depthwise) sum.add(kDepthwisePerWeight, weights);
  if (on.pad_value) sum.add(kPadValuePerInput, inputs);
  if (on.overwrite) sum.add(kOverwritePerLane, lanes);
  if (on.wide_store) sum.add(kWideStorePerBusBit, 8 * config.bus_bytes());
  if (on.packed_weights) sum.add(kPackedWeightsPerBusBit, 8 * config.bus_bytes());
  return sum.total(dsps);
}

}  // namespace vtakit
