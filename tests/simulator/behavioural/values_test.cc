// What instructions compute, on every engine, against values worked out from docs/isa.md.
#include <numeric>

#include "rig.h"

namespace vtakit {
namespace {

using testing::Each;
using testing::ElementsAreArray;
using Words = std::vector<int32_t>;
using Octets = std::vector<int8_t>;

constexpr int32_t kMin = INT32_MIN;
constexpr int32_t kMax = INT32_MAX;

Config with_blocks(int log_batch, int log_block_in, int log_block_out) {
  Config config = extended_config();
  config.log_batch = log_batch;
  config.log_block_in = log_block_in;
  config.log_block_out = log_block_out;
  return config;
}

// Each value, `times` times over.
template <typename T>
std::vector<T> repeat_each(const std::vector<T>& values, int times = 16) {
  std::vector<T> repeated;
  for (const T value : values) repeated.insert(repeated.end(), times, value);
  return repeated;
}

class Values : public testing::TestWithParam<std::string> {
 protected:
  static SimulatorOptions options() { return {.verify = true, .engine = GetParam()}; }

  // Runs `instructions` as one launch, with `operands` in ACC rows 0 on, and micro-op 0 naming rows 0 and 1.
  Words on_rows(const std::vector<Words>& operands, std::vector<Instruction> instructions) {
    for (size_t row = 0; row < operands.size(); ++row)
      rig_.run({rig_.data(Memory::kAcc, row, operands[row])});
    rig_.run({rig_.micro_ops({{0, 1, 0}})});
    instructions.push_back(kFinish);
    rig_.launch(instructions);
    Words result = rig_.take_acc(0);
    result.resize(operands[0].size());
    return result;
  }

  Rig rig_{modern_config(), options()};
};

INSTANTIATE_TEST_SUITE_P(Engines, Values, testing::ValuesIn(available_engines()),
                         [](const auto& engine) { return engine.param; });

TEST_P(Values, ExtremeImmediatesMeetExtremeOperands) {
  struct Case {
    AluOp operation;
    int32_t imm;
    Words results;  // of kMin and kMax
  };
  const std::vector<Case> cases{
      {AluOp::kMin, -32768, {kMin, -32768}},
      {AluOp::kMin, -1, {kMin, -1}},
      {AluOp::kMin, 0, {kMin, 0}},
      {AluOp::kMin, 32767, {kMin, 32767}},
      {AluOp::kMax, -32768, {-32768, kMax}},
      {AluOp::kMax, -1, {-1, kMax}},
      {AluOp::kMax, 0, {0, kMax}},
      {AluOp::kMax, 32767, {32767, kMax}},
      {AluOp::kAdd, -32768, {kMax - 32767, kMax - 32768}},
      {AluOp::kAdd, -1, {kMax, kMax - 1}},
      {AluOp::kAdd, 0, {kMin, kMax}},
      {AluOp::kAdd, 32767, {kMin + 32767, kMin + 32766}},
      {AluOp::kShr, -32768, {0, 0}},
      {AluOp::kShr, -1, {0, -2}},
      {AluOp::kShr, 0, {kMin, kMax}},
      {AluOp::kShr, 32767, {-1, 0}},
      {AluOp::kMul, -32768, {0, 32768}},
      {AluOp::kMul, -1, {kMin, -kMax}},
      {AluOp::kMul, 0, {0, 0}},
      {AluOp::kMul, 32767, {kMin, kMax - 32766}},
  };
  for (const auto& [operation, imm, results] : cases) {
    SCOPED_TRACE(std::string(name_of(operation)) + " " + std::to_string(imm));
    EXPECT_EQ(on_rows({{kMin, kMax}}, {alu_imm(operation, imm)}), results);
    EXPECT_EQ(on_rows({{kMin, kMax}, {imm, imm}}, {alu(operation)}), results);
  }
}

TEST_P(Values, ShiftsAreDefinedForEveryAmount) {
  EXPECT_EQ(
      on_rows({{-5, -5, 5, 3, 3, 3, -7, -7}, {1, 32, 32, -31, -32, kMin, 31, kMax}}, {alu(AluOp::kShr)}),
      (Words{-3, -1, 0, kMin, 0, 0, -1, -1}));
}

TEST_P(Values, RequantRoundsTiesToEvenThenAddsTheZeroPointThenClamps) {
  const Words halve(8, 1 | 1 << 16);
  Instruction requant = alu(AluOp::kRequant);
  requant.imm = 10;
  EXPECT_EQ(on_rows({{1, 3, 5, -1, -3, 0, 1000, -1000}, {0, 0, 0, 0, 0, 7, 0, 0}, halve}, {requant}),
            (Words{10, 12, 12, 10, 8, 14, 127, -128}));
}

TEST_P(Values, RequantIsExactAtItsExtremes) {
  const auto scale = [](int multiplier, int shift) { return multiplier | shift << 16; };
  // The bias wraps; products saturate; the bits above the shift are ignored.
  const Words sums{kMax, kMax, kMin, kMax, kMin, kMin, 77};
  const Words biases{1, 0, 0, 0, 0, 0, 0};
  const Words scales{scale(1, 0),      scale(65535, 0),  scale(65535, 0),   scale(65535, 16),
                     scale(32768, 47), scale(65535, 63), scale(3, 0) | kMin};
  EXPECT_EQ(on_rows({sums, biases, scales}, {set(Setting::kClamp, kMin, kMax), alu(AluOp::kRequant)}),
            (Words{kMin, kMax, kMin, kMax - 32768, 0, 0, 231}));
}

TEST_P(Values, SettingsLastForOneLaunch) {
  const std::vector<Words> operands{{1000, -1000}, {0, 0}, {1, 1}};
  EXPECT_EQ(on_rows(operands, {set(Setting::kClamp, -3, 6), alu(AluOp::kRequant)}), (Words{6, -3}));
  EXPECT_EQ(on_rows(operands, {alu(AluOp::kRequant)}), (Words{127, -128}));
}

TEST_P(Values, LookupIndexesByTheLowByteAndSignExtends) {
  Octets table(256);
  for (int i = 0; i < 256; ++i) table[i] = static_cast<int8_t>(100 - i);
  EXPECT_EQ(
      on_rows({{0, 1, 127, 130, -1, 258, kMin}}, {rig_.data(Memory::kTable, 0, table), alu(AluOp::kLookup)}),
      (Words{100, 99, -27, -30, 101, 98, 100}));
}

TEST_P(Values, InterpolateFollowsEachSegmentAndCarriesOnPastBothEnds) {
  std::vector<int16_t> table(2 * size_t{256});  // value, slope
  table[0] = 100, table[1] = -2;
  table[2] = -7, table[3] = 2;
  table[510] = 32767, table[511] = 4;
  const auto at = [](double segments) { return static_cast<int32_t>(segments * 65536); };
  // The slope counts for a whole segment. Segment 1 meets the ties 0.5 and 1.5.
  EXPECT_EQ(
      on_rows({{0, at(0.5), at(-1000), at(1), at(1.25), at(1.75), at(2) - 1, at(2), at(255.5), at(355)}},
              {rig_.data(Memory::kTable, 0, table), set(Setting::kClamp, kMin, kMax),
               alu_imm(AluOp::kInterpolate, 16)}),
      (Words{100, 99, 2100, -7, -7, -5, -5, 0, 32769, 33167}));
}

TEST_P(Values, InterpolateIsExactAtItsExtremesAndThenClamps) {
  const std::vector<int16_t> table(2 * size_t{256}, -32768);
  const auto results = [&](int shift, int32_t low, int32_t high) {
    return on_rows({{kMin, kMax, 0}}, {rig_.data(Memory::kTable, 0, table), set(Setting::kClamp, low, high),
                                       alu_imm(AluOp::kInterpolate, shift)});
  };
  EXPECT_EQ(results(0, kMin, kMax), (Words{kMax, kMin, -32768}));
  EXPECT_EQ(results(31, kMin, kMax), (Words{0, -32768 - (32768 - 255), -32768}));
  EXPECT_EQ(results(64 + 31, -40000, -5), (Words{-5, -40000, -32768}));
}

TEST_P(Values, InterpolateNeedsTheWholeTableAndLookupOnlyItsStart) {
  rig_.run({rig_.data(Memory::kTable, 0, Octets(256)), rig_.data(Memory::kAcc, 0, Words(16)),
            rig_.micro_ops({{}}), alu(AluOp::kLookup)});
  EXPECT_THAT(rig_.error({alu(AluOp::kInterpolate), kFinish}), testing::HasSubstr("TABLE row 64"));
}

TEST_P(Values, AWideStoreGivesTwoSignedBytePlanes) {
  const Words values{0, -1, 127, 128, 256, 32767, -32768, 0x12345678};
  rig_.run({rig_.data(Memory::kAcc, 0, values)});
  const auto plane = [&](Memory memory) {
    const int64_t element = rig_.data(memory, 0, Octets(16)).transfer.dram_base;
    rig_.run({store(0, element, 1, memory)});
    Octets bytes(values.size());
    std::memcpy(bytes.data(), &rig_.dram()[16 * element], bytes.size());
    return bytes;
  };
  EXPECT_EQ(plane(Memory::kOutLow), (Octets{-128, 127, -1, 0, -128, 127, -128, 0x78 - 128}));
  EXPECT_EQ(plane(Memory::kOutHigh), (Octets{0, -1, 0, 0, 1, 127, -128, 0x56}));
}

TEST_P(Values, PackedWeightsAreSignedNibblesWithTheLowOneFirst) {
  std::vector<uint8_t> packed(128);
  for (int o = 0; o < 16; ++o) packed[8 * o + 1] = static_cast<uint8_t>(0x90 | o);  // inputs 2 and 3
  rig_.run({rig_.data(Memory::kInp, 0, Octets{0, 0, 1, 100}), rig_.data(Memory::kWgt4Bit, 0, packed),
            rig_.data(Memory::kAcc, 0, Words(16, 700)), rig_.micro_ops({{}}), gemm()});
  EXPECT_EQ(rig_.take_acc(0), (Words{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}));
}

TEST_P(Values, ProductsDoNotSaturateAndSumsWrap) {
  for (const auto& [input, weight] : {std::pair(-128, -128), {127, -128}, {127, 127}}) {
    rig_.run({rig_.data(Memory::kInp, 0, Octets(16, input)), rig_.data(Memory::kWgt, 0, Octets(256, weight)),
              rig_.data(Memory::kAcc, 0, Words(16, kMax)), rig_.micro_ops({{}}), gemm()});
    EXPECT_THAT(rig_.take_acc(0), Each(static_cast<int32_t>(int64_t{kMax} + int64_t{16} * input * weight)));
  }
}

TEST_P(Values, RowsRevisitedAtDistancesOneToEightSeeEveryEarlierStep) {
  for (int distance = 1; distance <= 8; ++distance) {
    std::vector<MicroOp> list;
    for (int i = 0; i < 3 * distance; ++i) list.push_back({i % distance, i % distance, 0});
    const Loops by_list{0, int64_t{3} * distance, 1, 1};
    const Loops by_zero_factor{0, 1, 3, distance, 0, 1, 0, 1};
    for (const Loops& loops : {by_list, by_zero_factor}) {
      rig_.run({rig_.data(Memory::kInp, 0, Octets(size_t{16} * distance, 2)),
                rig_.data(Memory::kWgt, 0, Octets(256, 3)),
                rig_.data(Memory::kAcc, 0, Words(size_t{16} * distance, 1)), rig_.micro_ops(list),
                gemm(loops), alu(AluOp::kAdd, loops)});
      EXPECT_THAT(rig_.take_acc(0, distance), Each((1 + 3 * 16 * 2 * 3) * 8)) << distance;
    }
  }
}

TEST_P(Values, AFixedSourceThatALoopWritesIsReadAfresh) {
  rig_.run({rig_.data(Memory::kAcc, 0, repeat_each(Words{1, 10, 100})), rig_.micro_ops({{0, 1, 0}}),
            alu(AluOp::kAdd, {0, 1, 1, 3, 0, 1})});
  EXPECT_EQ(rig_.take_acc(0, 3), repeat_each(Words{11, 20, 120}));
}

TEST_P(Values, OverwriteStartsAgainWheneverTheDstFieldChanges) {
  const auto sums_after = [&](const std::vector<MicroOp>& list) {
    rig_.run({rig_.data(Memory::kInp, 0, repeat_each(Octets{1, 2, 4})),
              rig_.data(Memory::kWgt, 0, Octets(256, 1)),
              rig_.data(Memory::kAcc, 0, Words(32, 999)),
              rig_.micro_ops(list),
              {.opcode = Opcode::kGemmX, .loops = {0, 3, 1, 1}, .overwrite = true}});
    return rig_.take_acc(0, 2);
  };
  EXPECT_EQ(sums_after({{0, 0, 0}, {0, 1, 0}, {1, 2, 0}}), repeat_each(Words{48, 64}));
  EXPECT_EQ(sums_after({{0, 0, 0}, {1, 1, 0}, {0, 2, 0}}), repeat_each(Words{64, 32}));
}

TEST_P(Values, DepthwisePicksOneWeightVectorAndRepeatsANarrowInput) {
  Rig rig(with_blocks(0, 2, 4), options());
  Octets weights(16 * 4);
  std::iota(weights.begin(), weights.end(), 0);
  // Vector 4 * 2 + 7 is column 3 of element 3.
  rig.run({rig.data(Memory::kInp, 0, Octets{1, -1, 2, -128}),
           rig.data(Memory::kWgt, 3, weights),
           rig.micro_ops({{0, 0, 7}}),
           {.opcode = Opcode::kGemmX,
            .loops = {.uop_end = 1, .iter_out = 1, .iter_in = 1, .wgt_out = 2},
            .depthwise = true,
            .overwrite = true}});
  EXPECT_THAT(rig.take_acc(0), ElementsAreArray({3, -7, 22, -1920, 19, -23, 54, -3968, 35, -39, 86, -6016, 51,
                                                 -55, 118, -8064}));
}

TEST_P(Values, AWeightElementStopsBeingDiagonalWhenItIsLoadedAgain) {
  Octets weights(256);
  for (size_t o = 0; o < 16; ++o) weights[o * 17] = -2;
  for (const int stray : {0, 5}) {
    weights[15 * 16] = static_cast<int8_t>(stray);
    rig_.run({rig_.data(Memory::kInp, 0, Octets(16, 3)), rig_.data(Memory::kWgt, 0, weights),
              rig_.data(Memory::kAcc, 0, Words(16)), rig_.micro_ops({{}}), gemm()});
    Words expected(16, -6);
    expected.back() += 3 * stray;
    EXPECT_EQ(rig_.take_acc(0), expected);
  }
}

TEST_P(Values, EveryBlockShapeMultipliesAVectorByAMatrix) {
  constexpr int kSize = 256;
  const auto input = [](int b, int k) { return static_cast<int8_t>(k * 7 + b * 31 - 90); };
  const auto weight = [](int o, int k) { return static_cast<int8_t>(o * 13 + k * k); };
  for (const Config& config :
       {with_blocks(0, 7, 7), with_blocks(2, 3, 3), with_blocks(1, 5, 2), with_blocks(0, 2, 6)}) {
    const int batch = config.batch();
    const int in = config.block_in();
    const int out = config.block_out();
    Octets inputs;
    Octets weights;
    Words expected;
    for (int i = 0; i < kSize * batch; ++i)
      inputs.push_back(input(i / in % batch, i / in / batch * in + i % in));
    for (int i = 0; i < kSize * kSize; ++i) {
      weights.push_back(
          weight(i / (kSize * out) * out + i / in % out, i / (in * out) % (kSize / in) * in + i % in));
    }
    for (int i = 0; i < kSize * batch; ++i) {
      int32_t& sum = expected.emplace_back();
      for (int k = 0; k < kSize; ++k)
        sum += input(i / out % batch, k) * weight(i / out / batch * out + i % out, k);
    }

    Rig rig(config, options());
    rig.data(Memory::kUop, 0, Octets(100));
    rig.run({rig.data(Memory::kWgt, 0, weights), rig.data(Memory::kInp, 0, inputs),
             rig.data(Memory::kAcc, 0, Words(expected.size())), rig.micro_ops({{}}),
             gemm({0, 1, kSize / out, kSize / in, 1, 0, 0, 1, kSize / in, 1})});
    EXPECT_EQ(rig.take_acc(0, kSize / out), expected) << summarize(config);
  }
}

TEST_P(Values, UnevenPaddingReplacesDirtyRows) {
  constexpr int kWidth = 15 + 300 + 1;
  constexpr int kRows = 3 * kWidth;
  const auto padded = [](Instruction instruction) {
    instruction.transfer = {
        instruction.transfer.memory, 0, instruction.transfer.dram_base, 2, 300, 300, 0, 1, 15, 1};
    return instruction;
  };
  const auto expected = [&](int32_t inside, int32_t border) {
    Words rows(kRows, border);
    for (const int y : {0, 1}) std::fill_n(&rows[y * kWidth + 15], 300, inside);
    return repeat_each(rows);
  };

  const Octets dirt(16 * kRows, 9);
  const Octets content(16 * 600, -4);
  rig_.run({rig_.data(Memory::kAcc8Bit, 0, dirt)});
  rig_.launch({set(Setting::kPadValue, 5), padded(rig_.data(Memory::kAcc8Bit, 0, content)), kFinish});
  EXPECT_EQ(rig_.take_acc(0, kRows), expected(-4, 0));

  rig_.run({rig_.data(Memory::kInp, 0, dirt), rig_.data(Memory::kWgt, 0, Octets(256, 1))});
  for (const int border : {-7, 0}) {
    std::vector program{padded(rig_.data(Memory::kInp, 0, content)), kFinish};
    if (border != 0) program.insert(program.begin(), set(Setting::kPadValue, 256 + border));
    rig_.launch(program);
    rig_.run({rig_.micro_ops({{}}),
              {.opcode = Opcode::kGemmX, .loops = {0, 1, 1, kRows, 0, 1, 0, 1}, .overwrite = true}});
    EXPECT_EQ(rig_.take_acc(0, kRows), expected(-4 * 16, border * 16));
  }
}

TEST_P(Values, LoopsTooLongToPlanStillRun) {
  rig_.run({rig_.data(Memory::kInp, 0, Octets(16, 1)), rig_.data(Memory::kWgt, 0, Octets(256, 1)),
            rig_.data(Memory::kAcc, 0, Words(16)), rig_.micro_ops({{}}), gemm({0, 1, 600, 500})});
  EXPECT_THAT(rig_.take_acc(0), Each(600 * 500 * 16));
}

TEST(Engines, AnUnknownNameIsRefusedWithTheChoices) {
  EXPECT_THAT(error_of([] { Simulator(classic_config(), {.engine = "abacus"}); }),
              testing::ContainsRegex("no engine \"abacus\".*reference"));
}

}  // namespace
}  // namespace vtakit
