// The timing model's rates, from the manual. tests/simulator/rtl compares it with the RTL cycle for cycle.
#include <numeric>

#include "hardware/isa/array_mode.h"
#include "hardware/isa/fault.h"
#include "simulator/timing/timing_model.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using Program = std::vector<Instruction>;

Instruction load(const Transfer& transfer) { return {.opcode = Opcode::kLoad, .transfer = transfer}; }

int64_t cycles_of(const Program& program, const Config& config = {}, const TimingOptions& options = {}) {
  return predict_cycles(config, program, options).total;
}

TEST(Timing, ALongLoadMovesABeatACycleAtAnyLatencyThatEightBurstsCover) {
  for (const int latency : {1, 32, 100}) {
    const Config config{.dram_latency = latency};
    const auto cycles = [&](int64_t weights) {
      return cycles_of({load({Memory::kWgt, 0, 0, 1, weights})}, config);
    };
    EXPECT_EQ(cycles(200) - cycles(100), 100 * 256 / 8);
  }
}

TEST(Timing, ShortRowsAreLimitedByTheBurstsOutstanding) {
  const auto cycles = [](int64_t rows) { return cycles_of({load({Memory::kInp, 0, 0, rows, 1, 4})}); };
  EXPECT_EQ(cycles(160) - cycles(80), 10 * (32 + 2 + 2));
}

TEST(Timing, SixtyFourBurstsCoverALatencyOf256) {
  const Config config{.dram_latency = 256, .log_outstanding_bursts = 6};
  const auto cycles = [&](int64_t weights) {
    return cycles_of({load({Memory::kWgt, 0, 0, 1, weights})}, config);
  };
  EXPECT_EQ(cycles(200) - cycles(100), 100 * 256 / 8);
}

TEST(Timing, ALoadAndAStoreOverlapOnAnIdealMemoryAndShareADdrOne) {
  const Instruction read = load({Memory::kWgt, 0, 0, 1, 500});
  const Instruction write{.opcode = Opcode::kStore, .transfer = {Memory::kOut, 0, 8000, 1, 8000}};
  constexpr int kBeatsEachWay = 16'000;
  EXPECT_NEAR(cycles_of({read, write}), kBeatsEachWay, 200);
  const int64_t shared = cycles_of({read, write}, {.dram = DramKind::kDdr3});
  EXPECT_GT(shared, 2 * kBeatsEachWay);
  EXPECT_LT(shared, 2.5 * kBeatsEachWay);
}

TEST(Timing, ARequantisingGemmFollowsAnotherAtOnceUnlessItReadsAcc) {
  const Instruction mode{
      .opcode = Opcode::kSet, .setting = Setting::kMode, .values = ArrayMode{.requantize = true}.to_values()};
  const auto cycles_of_one_more = [&](bool overwrite) {
    const Instruction gemm{.opcode = Opcode::kGemmX, .loops = {0, 1, 1, 100, 0, 1}, .overwrite = overwrite};
    return cycles_of({mode, gemm, gemm}, modern_config()) - cycles_of({mode, gemm}, modern_config());
  };
  EXPECT_EQ(cycles_of_one_more(true), 100 + 4);
  EXPECT_EQ(cycles_of_one_more(false), 100 + 11);
}

TEST(Timing, AGemmCostsItsStepsAndFourCycles) {
  const Instruction gemm{.opcode = Opcode::kGemm, .loops = {0, 3, 5, 7}};
  EXPECT_EQ(cycles_of({gemm, gemm, gemm}) - cycles_of({gemm, gemm}), 3 * 5 * 7 + 4);
}

TEST(Timing, AluStallsFollowTheMicroOpsWithoutWalkingEveryStep) {
  const Program program{
      load({Memory::kUop, 0, 50, 1, 4}),
      {.opcode = Opcode::kAlu, .loops = {0, 4, 16383, 16383}, .operation = AluOp::kAdd, .use_imm = true}};
  const auto stalls = [&](const MicroOpSource& source) {
    return predict_cycles({}, program, {.micro_ops = source}).units[1].stalled(Stall::kOperands);
  };
  EXPECT_EQ(stalls([](int64_t address) { return MicroOp{.dst = static_cast<int32_t>(address)}; }), 0);
  EXPECT_EQ(stalls([](int64_t) { return MicroOp{}; }), 3 * (program[1].loops.steps() - 1));
  EXPECT_EQ(stalls(nullptr), 0);
}

TEST(Timing, SpansFollowTokensAndEveryCycleIsAccountedFor) {
  const Program program{
      {.opcode = Opcode::kLoad, .push_next = true, .transfer = {Memory::kWgt, 0, 0, 1, 4}},
      {.opcode = Opcode::kGemm, .pop_prev = true, .push_next = true, .loops = {0, 1, 1, 500}},
      {.opcode = Opcode::kStore, .pop_prev = true, .transfer = {Memory::kOut, 0, 0, 1, 9}},
      {}};
  std::vector<CycleSpan> spans;
  const Cycles cycles = predict_cycles({}, program, {.spans = &spans});
  EXPECT_EQ(spans[1].start, spans[0].end);
  EXPECT_EQ(spans[2].start, spans[1].end);
  EXPECT_EQ(spans[1].end - spans[1].start, 500 + 4 + 11);
  EXPECT_EQ(cycles.total, spans[2].end + 1);
  for (const UnitCycles& unit : cycles.units) {
    EXPECT_EQ(std::accumulate(unit.stalls.begin(), unit.stalls.end(), unit.busy), cycles.total);
  }
}

TEST(Timing, APopNeedsATokenFromThisLaunchOrAnEarlierOne) {
  const Program take{{.pop_prev = true}};
  EXPECT_THROW(cycles_of(take), Fault);
  TimingState state;
  predict_cycles({}, Program{{.opcode = Opcode::kLoad, .push_next = true, .transfer = {Memory::kInp}}}, {},
                 state);
  EXPECT_EQ(predict_cycles({}, take, {}, state).total, cycles_of({{}}));
}

}  // namespace
}  // namespace vtakit
