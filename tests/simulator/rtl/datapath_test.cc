// Cases that broke other accelerators, and the rates that the compiler counts on.
#include <cstring>
#include <limits>

#include "rig.h"

namespace vtakit {
namespace {

using enum Memory;
using Program = std::vector<Instruction>;

// DRAM is noise, with micro-ops at its start and results in its second half.
class Datapath : public testing::Test {
 protected:
  static constexpr int64_t kDramBytes = 1 << 18;

  Instruction load_micro_ops(const std::vector<MicroOp>& micro_ops) {
    std::ranges::copy(Encoding(config).encode(micro_ops), dram.begin());
    return load({kUop, 0, 0, 1, std::ssize(micro_ops)});
  }

  Instruction fill(Memory memory, int64_t rows) const {
    return load({memory, 0, 4096 / config.element_bytes(memory), 1, rows});
  }

  // Runs the program, then stores all four bytes of the first rows of ACC. Micro-op 0 must name row 0.
  Cycles check(Program program, int64_t rows) const {
    for (int64_t byte = 0; byte < 4; ++byte) {
      program.push_back(store(0, kDramBytes / 2 / config.element_bytes(kOut) + byte * rows, rows));
      program.push_back(alu(AluOp::kShr, {.uop_end = 1, .iter_out = 1, .iter_in = rows, .dst_in = 1}, 8));
    }
    return expect_agreement(config, dram, in_order(program));
  }

  Config config = test_config("modern");
  Bytes dram = noise(kDramBytes, 7);
};

TEST_F(Datapath, ARowCanBeRevisitedAtAnyDistance) {
  for (int distance = 1; distance <= 9; ++distance) {
    std::vector<MicroOp> micro_ops;
    for (int step = 0; step < 3 * distance; ++step)
      micro_ops.push_back({step % distance, step % 5, step % 3});
    const Loops by_list{.uop_end = std::ssize(micro_ops), .iter_out = 1, .iter_in = 2};
    const Loops by_zero_factor{.uop_end = 1, .iter_out = 3, .iter_in = distance, .dst_in = 1, .src_out = 1};

    Program program{load_micro_ops(micro_ops), fill(kInp, 16), fill(kWgt, 4), fill(kAcc, 16)};
    for (const Loops& loops : {by_list, by_zero_factor}) {
      program.insert(program.end(), {gemm(loops), gemm(loops), alu(AluOp::kAdd, loops),
                                     alu(AluOp::kShr, loops, 1), alu(AluOp::kMul, loops, 3), gemm(loops)});
    }
    check(program, distance);
    program.push_back(alu(AluOp::kRequant, by_list));
    check(program, distance);
  }
}

TEST_F(Datapath, TransfersSplitAtPages) {
  for (const char* name : {"tiny", "wide_bus"}) {
    config = test_config(name);
    const auto across_pages = [&](Memory memory, int64_t page) {
      return Transfer{memory, 0, (4096 * page + 4080) / config.element_bytes(memory), 2, 100, 257};
    };
    check({load_micro_ops({{}}),
           load(across_pages(kInp, 1)),
           load(across_pages(kAcc8Bit, 2)),
           fill(kWgt, 1),
           gemm({.uop_end = 1, .iter_out = 1, .iter_in = 200, .dst_in = 1, .src_in = 1}),
           {.opcode = Opcode::kStore, .transfer = across_pages(kOut, 9)}},
          200);
  }
}

TEST_F(Datapath, UnevenPaddingOverwritesDirtyBuffers) {
  for (const Transfer& shape :
       {Transfer{kAcc, 3, 70, 2, 300, 310, 1, 0, 2, 5}, Transfer{kAcc, 0, 70, 3, 2, 9, 15, 15, 15, 15},
        Transfer{kAcc, 5, 70, 0, 7, 0, 2, 1, 0, 3}}) {
    Transfer inputs = shape;
    inputs.memory = kInp;
    const Instruction pad_value{.opcode = Opcode::kSet, .setting = Setting::kPadValue, .values = {-77}};
    check({load_micro_ops({{}}), fill(kAcc, 1100), fill(kInp, 1100), fill(kWgt, 1), load(shape), pad_value,
           load(inputs), gemm({.uop_end = 1, .iter_out = 1, .iter_in = 1100, .dst_in = 1, .src_in = 1})},
          1100);
  }
}

TEST_F(Datapath, ImmediatesAtTheirLimitsMeetSumsAtTheirs) {
  const std::array<int32_t, 4> extremes{std::numeric_limits<int32_t>::min(),
                                        std::numeric_limits<int32_t>::max(), -1, 1};
  std::memcpy(&dram[4096], extremes.data(), sizeof extremes);
  for (const AluOp operation : {AluOp::kMin, AluOp::kMax, AluOp::kAdd, AluOp::kShr, AluOp::kMul}) {
    for (const int imm : {-32768, -32, -31, -1, 0, 31, 32, 32767}) {
      check({load_micro_ops({{}}), fill(kAcc, 1),
             alu(operation, {.uop_end = 1, .iter_out = 1, .iter_in = 1}, imm)},
            1);
    }
  }
}

TEST_F(Datapath, RequantRoundsTiesToEvenAtEveryShift) {
  constexpr int kLanes = 16;
  const std::array<int32_t, kLanes> sums{1,
                                         -1,
                                         3,
                                         -3,
                                         5,
                                         -5,
                                         1 << 14,
                                         3 << 14,
                                         -(1 << 14),
                                         -(3 << 14),
                                         1 << 30,
                                         -(1 << 30),
                                         std::numeric_limits<int32_t>::min(),
                                         std::numeric_limits<int32_t>::max(),
                                         0,
                                         12345};
  std::vector<int32_t> rows;  // for each shift: sums, biases, scales
  for (int shift = 0; shift < 64; ++shift) {
    rows.insert(rows.end(), sums.begin(), sums.end());
    rows.insert(rows.end(), kLanes, 0);
    rows.insert(rows.end(), kLanes, shift << 16 | 1 << std::clamp(shift - 1, 0, 15));
  }
  std::memcpy(&dram[4096], rows.data(), 4 * rows.size());
  for (const auto& [low, high] : {std::pair<int64_t, int64_t>{-(1LL << 31), (1LL << 31) - 1}, {9, -9}}) {
    check({load_micro_ops({{0, 1}}),
           fill(kAcc, 192),
           {.opcode = Opcode::kSet, .setting = Setting::kClamp, .values = {low, high}},
           alu(AluOp::kRequant, {.uop_end = 1, .iter_out = 1, .iter_in = 64, .dst_in = 3, .src_in = 3}, -3)},
          192);
  }
}

// Slopes and values are noise. Each shift meets the extremes, both ends of the table, and ties.
TEST_F(Datapath, InterpolateAgreesAtEveryShift) {
  const std::array<int32_t, 16> arguments{INT32_MIN,
                                          INT32_MAX,
                                          -1,
                                          0,
                                          1,
                                          3,
                                          1 << 14,
                                          1 << 15,
                                          65535,
                                          65536,
                                          (77 << 16) + 12345,
                                          (255 << 16) - 1,
                                          255 << 16,
                                          256 << 16,
                                          1 << 30,
                                          -(1 << 30)};
  Program program{load_micro_ops({{}}),
                  load({kTable, 0, 4096, 1, 256}),
                  {.opcode = Opcode::kSet, .setting = Setting::kClamp, .values = {INT32_MIN, INT32_MAX}}};
  std::memcpy(&dram[4096], arguments.data(), sizeof arguments);
  for (int shift = 0; shift < 64; ++shift) {
    program.insert(program.end(), {fill(kAcc, 1), alu(AluOp::kInterpolate, {0, 1, 1, 1}, shift)});
    for (int byte = 0; byte < 4; ++byte) {
      program.insert(program.end(), {store(0, kDramBytes / 4 / 16 + int64_t{4} * shift + byte, 1),
                                     alu(AluOp::kShr, {0, 1, 1, 1}, 8)});
    }
  }
  check(program, 1);
}

TEST_F(Datapath, PackedWeightsLoadInHalfTheCycles) {
  const auto cycles = [&](Memory memory, int64_t rows) {
    return check({load_micro_ops({{}}), fill(kAcc, 1), fill(memory, rows)}, 1).total;
  };
  EXPECT_NEAR(cycles(kWgt, 200) - cycles(kWgt, 100), 100 * 256 / 8.0, 2);
  EXPECT_NEAR(cycles(kWgt4Bit, 200) - cycles(kWgt4Bit, 100), 100 * 128 / 8.0, 2);
}

TEST_F(Datapath, StepsIssueOneACycle) {
  const Program setup{load_micro_ops({{0, 1000}}), fill(kInp, 1001), fill(kWgt, 1), fill(kAcc, 1100),
                      fill(kTable, 256)};
  const auto added_cycles = [&](const Instruction& instruction) {
    Program program = setup;
    program.push_back(instruction);
    return check(program, 1).total - check(setup, 1).total;
  };
  const Loops one_row{.uop_end = 1, .iter_out = 10, .iter_in = 100};
  const Loops one_source{
      .uop_end = 1, .iter_out = 10, .iter_in = 100, .dst_out = 100, .dst_in = 1, .src_out = 2};
  EXPECT_NEAR(added_cycles(gemm(one_row)), 1000, 15);
  EXPECT_NEAR(added_cycles(alu(AluOp::kMul, one_source, 3)), 1000, 15);
  EXPECT_NEAR(added_cycles(alu(AluOp::kAdd, one_source)), 1000 + 10, 15);
  EXPECT_NEAR(added_cycles(alu(AluOp::kRequant, one_source)), 1000 + 2 * 10, 15);
  EXPECT_NEAR(added_cycles(alu(AluOp::kInterpolate, one_source, 16)), 1000, 15);
}

// The timing model skips ahead in loops like these, which are longer than a random program's.
TEST_F(Datapath, LongAluLoopsStallAsPredicted) {
  config = test_config("tiny");
  for (const int src : {0, 1, 3, 128}) {
    Program program{load_micro_ops({{0, src}, {1, src}, {0, src + 2}}), fill(kAcc, 256)};
    for (int pattern = 0; pattern < 3 * 16; ++pattern) {
      const auto bit = [&](int place) { return int64_t{pattern >> place & 1}; };
      const Loops loops{0, 1 + pattern / 16, 7, 20, 5 * bit(0), bit(1), 5 * bit(2), bit(3)};
      program.insert(program.end(),
                     {alu(AluOp::kAdd, loops), alu(AluOp::kRequant, loops), alu(AluOp::kMul, loops, 3)});
    }
    check(program, 64);
  }
}

}  // namespace
}  // namespace vtakit
