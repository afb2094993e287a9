// The array's modes, reductions and rearranging transfers, on numbers that were worked out by hand.
#include <gmock/gmock.h>

#include <numeric>

#include "hardware/isa/array_mode.h"
#include "rig.h"

namespace vtakit {
namespace {

using testing::Each;
using testing::ElementsAre;

class OnEachEngine : public testing::TestWithParam<std::string> {
 protected:
  static constexpr int kBlock = 16;

  // An element for each value, which fills it.
  template <typename T>
  static std::vector<T> rows_of(const std::vector<T>& values) {
    std::vector<T> rows;
    for (const T value : values) rows.insert(rows.end(), kBlock, value);
    return rows;
  }

  static std::vector<int8_t> identity() {
    std::vector<int8_t> weights(size_t{kBlock} * kBlock);
    for (size_t lane = 0; lane < kBlock; ++lane) weights[lane * (kBlock + 1)] = 1;
    return weights;
  }

  void run_in_mode(const ArrayMode& mode, Loops loops, bool overwrite = true) {
    rig_.launch({{.opcode = Opcode::kSet, .setting = Setting::kMode, .values = mode.to_values()},
                 {.opcode = Opcode::kGemmX, .loops = loops, .overwrite = overwrite},
                 kFinish});
  }

  std::vector<int32_t> first_lanes(int rows) {
    const std::vector<int32_t> lanes = rig_.take_acc(0, rows);
    std::vector<int32_t> first;
    for (size_t at = 0; at < lanes.size(); at += kBlock) first.push_back(lanes[at]);
    return first;
  }

  Rig rig_{modern_config(), {.verify = true, .engine = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(Engines, OnEachEngine, testing::ValuesIn(available_engines()),
                         [](const auto& engine) { return engine.param; });

TEST_P(OnEachEngine, EachRunIsRequantisedWithItsOwnScale) {
  rig_.run({rig_.data(Memory::kInp, 0, rows_of<int8_t>({10, 11})), rig_.data(Memory::kWgt, 0, identity()),
            rig_.data(Memory::kScale, 62, rows_of<int32_t>({4, scale_word(1, 1), 0, scale_word(-3, 0)})),
            rig_.micro_ops({{0, 0, 0}, {0, 1, 0}, {1, 1, 0}})});
  run_in_mode({.requantize = true, .first_scale = 62, .offset = -5}, {0, 3, 1, 1});
  // (21 + 4) / 2 is a tie, which goes to 12.
  EXPECT_THAT(first_lanes(2), ElementsAre(12 - 5, -33 - 5));
}

TEST_P(OnEachEngine, AResidualScalesTheRowAndTheProductsApart) {
  rig_.run({rig_.data(Memory::kInp, 0, rows_of<int8_t>({10})), rig_.data(Memory::kWgt, 0, identity()),
            rig_.data(Memory::kAcc, 0, rows_of<int32_t>({(1 << 18) - 8})),
            rig_.data(Memory::kScale, 0, rows_of<int32_t>({2, scale_word(5, 2)})), rig_.micro_ops({{}})});
  run_in_mode({.requantize = true, .residual = true, .residual_factor = 3}, {0, 1, 1, 1}, false);
  EXPECT_THAT(first_lanes(1), ElementsAre((12 * 5 - 8 * 3) / 4));
}

TEST_P(OnEachEngine, ARowThatIsRequantisedTwiceIsARace) {
  rig_.run({rig_.data(Memory::kInp, 0, rows_of<int8_t>({1})), rig_.data(Memory::kWgt, 0, identity()),
            rig_.data(Memory::kScale, 0, rows_of<int32_t>({0, 1})), rig_.micro_ops({{}})});
  EXPECT_THAT(error_of([&] { run_in_mode({.requantize = true}, {0, 1, 1, 2}); }),
              testing::HasSubstr("requantises it twice"));
}

TEST_P(OnEachEngine, TheMaximumModeKeepsTheLargestProduct) {
  rig_.run({rig_.data(Memory::kInp, 0, rows_of<int8_t>({-9, -3, -7})), rig_.data(Memory::kWgt, 0, identity()),
            rig_.micro_ops({{0, 0, 0}, {0, 1, 0}, {0, 2, 0}})});
  run_in_mode({.maximum = true}, {0, 3, 1, 1});
  EXPECT_THAT(rig_.take_acc(0), Each(-3));
}

TEST_P(OnEachEngine, TheWindowSlidesOverTheLastInputs) {
  std::vector<int8_t> weights(size_t{kBlock} * kBlock);
  for (size_t lane = 0; lane < kBlock; ++lane)
    std::ranges::copy(std::array<int8_t, 3>{1, 10, 100}, &weights[lane * kBlock + lane % 2 * 8]);
  rig_.run({rig_.data(Memory::kInp, 0, rows_of<int8_t>({1, 2, 3, 4})), rig_.data(Memory::kWgt, 0, weights),
            rig_.micro_ops({{}})});
  run_in_mode({.window = true}, {.uop_end = 1, .iter_out = 1, .iter_in = 4, .dst_in = 1, .src_in = 1});
  EXPECT_EQ(rig_.take_acc(0, 4), rows_of<int32_t>({1, 12, 123, 234}));
}

TEST_P(OnEachEngine, AReductionGivesEachTokenALaneAndSpreadHandsItBack) {
  std::vector<int32_t> tokens(size_t{4} * kBlock);  // two of two blocks
  std::iota(tokens.begin(), tokens.end(), -32);
  const auto reduce = [&](Instruction instruction) {
    instruction.loops = {.uop_end = 2, .iter_out = 1, .iter_in = 2, .src_in = 2};
    rig_.run({rig_.data(Memory::kAcc, 8, tokens), rig_.micro_ops({{4, 8, 0}, {4, 9, 0}}), instruction,
              rig_.micro_ops({{0, 4, 0}}),
              alu(AluOp::kSpread, {.uop_end = 1, .iter_out = 1, .iter_in = 3, .dst_in = 1})});
    return rig_.take_acc(0, 3);
  };
  EXPECT_EQ(reduce(alu(AluOp::kReduceSum)), rows_of<int32_t>({-528, 496, 0}));
  EXPECT_EQ(reduce(alu(AluOp::kReduceMax)), rows_of<int32_t>({-1, 31, 0}));
  EXPECT_EQ(reduce(alu(AluOp::kReduceMin)), rows_of<int32_t>({-32, 0, 0}));
  EXPECT_EQ(reduce(alu_imm(AluOp::kReduceSquares, 0)), rows_of<int32_t>({11440, 10416, 0}));
  // Only the square of -32 reaches 2^10.
  EXPECT_EQ(reduce(alu_imm(AluOp::kReduceSquares, 10)), rows_of<int32_t>({1, 0, 0}));
}

TEST_P(OnEachEngine, GatheredVectorsBecomeRowsOrColumnsAndTheRestIsZero) {
  const auto times_ones = [&](Memory memory) {
    Instruction gather = rig_.data(memory, 0, rows_of<int8_t>({1, 99, 2, 99, 4}));
    gather.transfer = {memory, 0, gather.transfer.dram_base, 3, 1, 2};
    rig_.run({rig_.data(Memory::kWgt, 0, std::vector<int8_t>(size_t{kBlock} * kBlock, 99)), gather,
              rig_.data(Memory::kInp, 0, rows_of<int8_t>({1})), rig_.micro_ops({{}})});
    run_in_mode({}, {0, 1, 1, 1});
    return rig_.take_acc(0);
  };
  std::vector<int32_t> by_rows{16, 32, 64};
  by_rows.resize(kBlock);
  EXPECT_EQ(times_ones(Memory::kWgtRows), by_rows);
  EXPECT_THAT(times_ones(Memory::kWgtColumns), Each(7));
}

TEST_P(OnEachEngine, AnInterleavedStoreAlternatesTheSamplesByTheNarrowerBlock) {
  Config config = modern_config();
  config.log_batch = 1;
  config.log_block_in = 2;
  config.log_block_out = 3;
  Rig rig(config, {.engine = GetParam()});
  std::vector<int32_t> lanes(16);
  std::iota(lanes.begin(), lanes.end(), 0);
  rig.run({rig.data(Memory::kAcc, 0, lanes)});
  rig.launch({set(Setting::kInterleaveOut, 1), store(0, 0, 1), kFinish});
  std::vector<int> stored;
  for (const std::byte byte : rig.dram().first(16)) stored.push_back(static_cast<int>(byte));
  EXPECT_THAT(stored, ElementsAre(0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15));
}

}  // namespace
}  // namespace vtakit
