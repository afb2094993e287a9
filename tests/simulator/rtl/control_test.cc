// Faults, tokens, launches, resets and the registers.
#include "driver/devices/open.h"
#include "driver/devices/rtl_device.h"
#include "hardware/isa/fault.h"
#include "rig.h"
#include "simulator/random/random_program.h"
#include "simulator/timing/timing_model.h"

namespace vtakit {
namespace {

using enum Memory;
using enum FaultCode;
using Program = std::vector<Instruction>;
using testing::HasSubstr;

using Outcome = std::pair<FaultCode, int64_t>;

Outcome outcome_of(const std::function<void()>& launch) {
  try {
    launch();
    return {kNone, 0};
  } catch (const Fault& fault) {
    return {fault.code(), fault.instruction_index()};
  }
}

// Both devices end the same way, and work afterwards. DRAM is zero, and so is micro-op 0.
void expect_outcome(const std::string& config_name, const Program& program, Outcome expected) {
  for (const char* device : {"sim", "rtl"}) {
    Rig rig(open_device(device, test_config(config_name)), Bytes(4096));
    EXPECT_EQ(outcome_of([&] { rig.run(program); }), expected) << device;
    EXPECT_NO_THROW(rig.run(in_order({load({kAcc, 0, 0, 1, 2}), store(0, 0, 2)}))) << device;
  }
}

void expect_fault(const std::string& config_name, const Instruction& faulty, FaultCode code) {
  SCOPED_TRACE(describe_instruction(2, faulty));
  const Program program{load({kUop, 0, 0, 1, 1}), load({kWgt, 0, 0, 4, 4, 4}), faulty,
                        load({kInp, 0, 0, 1, 8}), kFinish};
  expect_outcome(config_name, program, {code, code == kNone ? 0 : 2});
}

Instruction with(Instruction instruction, bool Instruction::* flag) {
  instruction.*flag = true;
  return instruction;
}

Instruction set(Setting setting) { return {.opcode = Opcode::kSet, .setting = setting}; }

TEST(Faults, UnknownNumbersAreReportedAtTheirInstruction) {
  // The first that is free, one that takes the second field's top bit, and the last.
  for (const size_t number : {named_values<Opcode>().size(), size_t{7 + 32}, size_t{70}})
    expect_fault("tiny", {.opcode = static_cast<Opcode>(number)}, kUnknownOpcode);
  for (const size_t number : {kAluOperations.size(), size_t{7 + 32}, size_t{70}})
    expect_fault("tiny", alu(static_cast<AluOp>(number), {}), kUnknownOperation);
  expect_fault("tiny", set(Setting{5}), kUnknownOperation);
  expect_fault("tiny", load({Memory{7 + 32}, 0, 0, 1, 1}), kUnknownMemory);
  expect_fault("tiny", load({kOutHigh, 0, 0, 1, 1}), kUnknownMemory);
  expect_fault("tiny", {.opcode = Opcode::kStore, .transfer = {kWgt4Bit, 0, 0, 1, 1}}, kUnknownMemory);
  expect_fault("tiny", with(load({kWgt4Bit, 0, 0, 1, 0}), &Instruction::push_prev), kNone);
  expect_fault("tiny", with(load({kWgt4Bit, 0, 0, 1, 1}), &Instruction::push_prev), kNoNeighbour);
  expect_fault("tiny", load({kOut, 0, 0, 1, 1}), kUnknownMemory);
  expect_fault("tiny", load({kOut, 0, 0, 1, 0}), kNone);
  expect_fault("tiny", {.opcode = Opcode::kStore, .transfer = {kAcc, 0, 0, 1, 1}}, kUnknownMemory);
  expect_fault("tiny", with(load({kInp}), &Instruction::pop_prev), kNoNeighbour);
  expect_fault("tiny", with(store(0, 0, 0), &Instruction::push_next), kNoNeighbour);
  expect_fault("tiny", gemm({.uop_begin = 2, .uop_end = 1}), kMicroOpsReversed);
}

TEST(Faults, AnExtensionThatIsOffIsUnknown) {
  expect_fault("classic", set(Setting::kClamp), kUnknownOpcode);
  expect_fault("classic", {.opcode = Opcode::kGemmX}, kUnknownOpcode);
  expect_fault("classic", alu(AluOp::kRequant, {}), kUnknownOperation);
  expect_fault("classic", alu(AluOp::kLookup, {}), kUnknownOperation);
  expect_fault("classic", load({kTable, 0, 0, 1, 1}), kUnknownMemory);
  expect_fault("classic", alu(AluOp::kInterpolate, {}), kUnknownOperation);
  expect_fault("classic", load({kWgt4Bit, 0, 0, 1, 1}), kUnknownMemory);
  expect_fault("classic", {.opcode = Opcode::kStore, .transfer = {kOutLow, 0, 0, 1, 1}}, kUnknownMemory);
}

// Each buffer of `tiny` has 256 rows.
TEST(Faults, TheLastRowIsInRangeAndTheNextIsNot) {
  for (const int64_t past : {0, 1}) {
    const FaultCode code = past == 1 ? kIndexOutOfRange : kNone;
    for (const Memory memory : {kUop, kWgt, kInp, kAcc, kAcc8Bit}) {
      expect_fault("tiny", load({memory, 250 + past, 0, 2, 3}), code);
      expect_fault("tiny", load({memory, 250 + past, 0, 1, 2, 0, 0, 1, 0, 1}), code);
    }
    expect_fault("tiny", load({kTable, past, 0, 1, 256}), code);
    expect_fault("tiny", load({kWgt4Bit, 250 + past, 0, 2, 3}), code);
    expect_fault("tiny", store(255 + past, 0, 1), code);

    const Loops loops{.uop_end = 1, .iter_out = 1, .iter_in = 256 + past};
    for (const auto factor : {&Loops::dst_in, &Loops::src_in, &Loops::wgt_in}) {
      Instruction stepping = gemm(loops);
      stepping.loops.*factor = 1;
      expect_fault("tiny", stepping, code);
      expect_fault("tiny", with(stepping, &Instruction::reset), factor == &Loops::dst_in ? code : kNone);
    }
    expect_fault("tiny", alu(AluOp::kAdd, {0, 1, 1, 256 + past, 0, 0, 0, 1}), code);
    expect_fault("tiny", alu(AluOp::kAdd, {0, 1, 1, 256 + past, 0, 0, 0, 1}, 1), kNone);
    expect_fault("tiny", alu(AluOp::kRequant, {0, 1, 1, 255 + past, 0, 0, 0, 1}), code);
    expect_fault(
        "tiny",
        {.opcode = Opcode::kGemmX, .loops = {0, 1, 1, 4 + past, 0, 0, 0, 0, 255, 1}, .depthwise = true},
        code);
  }
  expect_fault("tiny", gemm({255, 257, 1, 1}), kIndexOutOfRange);
  expect_fault("tiny", gemm({255, 257, 0, 1}), kNone);
}

TEST(Faults, NothingOutsideTheWindowIsTouched) {
  constexpr int64_t kWindowWords = (4096 + (1 << 17)) / 4;
  expect_fault("tiny", load({kInp, 0, kWindowWords - 5, 2, 2, 3}), kNone);
  expect_fault("tiny", load({kInp, 0, kWindowWords - 4, 2, 2, 3}), kAddressOutOfRange);
  expect_fault("tiny", load({kAcc, 0, 0xFFFF'FFFF, 1, 1}), kAddressOutOfRange);
  expect_fault("tiny", store(0, kWindowWords, 1), kAddressOutOfRange);
}

TEST(Faults, AProgramNeedsFinishAndEndsAtTheFirst) {
  expect_outcome("tiny", {}, {kNoFinish, 0});
  expect_outcome("tiny", Program(17, gemm({})), {kNoFinish, 17});
  expect_outcome("tiny", {kFinish, {.opcode = Opcode{7}}}, {kNone, 0});
}

TEST(Launches, WhatFollowsFinishIsFetchedAndCostsThePredictedCycles) {
  Program program{kFinish};
  const Cycles alone = expect_agreement(test_config("tiny"), {}, program);
  program.resize(40, gemm({}));
  EXPECT_GT(expect_agreement(test_config("tiny"), {}, program).total, alone.total);
}

TEST(Tokens, AMissingOneIsADeadlockThatNamesEachWaitingInstruction) {
  const Program program{gemm({}), with(store(0, 0, 0), &Instruction::pop_prev),
                        with(gemm({}), &Instruction::pop_next), kFinish};
  expect_outcome("tiny", program, {kDeadlock, 1});
  Rig rig(open_device("rtl", test_config("tiny")), {});
  EXPECT_THAT(
      error_of([&] { rig.run(program); }),
      testing::AllOf(HasSubstr("store waits for a token from the module before it at instruction 1 (STORE"),
                     HasSubstr("compute waits for a token from the module after it at instruction 2 (GEMM")));
}

Program pushes_then_pops(int count) {
  Program program(count, with(load({kInp}), &Instruction::push_next));
  program.insert(program.end(), count, with(gemm({}), &Instruction::pop_prev));
  program.push_back(kFinish);
  return program;
}

TEST(Tokens, AThousandWaitWithoutLoss) {
  expect_agreement(test_config("classic"), {}, pushes_then_pops(1000));
}

// `tiny` queues 16 tokens and 16 instructions, and the module holds one more.
TEST(Tokens, FullQueuesBlockAtTheSamePointInEveryModel) {
  const Cycles cycles = expect_agreement(test_config("tiny"), {}, pushes_then_pops(33));
  EXPECT_GT(cycles.units[0].stalled(Stall::kFullTokenQueue), 0);
  expect_outcome("tiny", pushes_then_pops(34), {kDeadlock, 16});
}

TEST(Tokens, SpareOnesOutliveALaunchButNotAReset) {
  Rig rig(open_device("rtl", test_config("tiny")), {});
  const Program give{with(load({kInp}), &Instruction::push_next), kFinish};
  const Program take{with(kFinish, &Instruction::pop_prev)};
  rig.run(give);
  EXPECT_NO_THROW(rig.run(take));
  rig.run(give);
  rig.device().reset();
  EXPECT_EQ(outcome_of([&] { rig.run(take); }), Outcome(kDeadlock, 0));
}

TEST(Launches, NoneEndsOnTheDoneFlagOfTheLast) {
  Config config = test_config("tiny");
  config.dram_latency = 200;
  Rig rig(open_device("rtl", config), Bytes(8));
  const Program copy = in_order({load({kAcc8Bit, 0, 0, 1, 1}), store(0, 1, 1)});
  for (int launch = 1; launch <= 1000; ++launch) {
    rig.dram()[0] = static_cast<std::byte>(launch);
    rig.run(copy);
    ASSERT_EQ(rig.dram()[4], rig.dram()[0]) << launch;
  }
}

// The driver on a bare bench, with a long copy ready to run.
class Board : public testing::Test {
 protected:
  static constexpr uint64_t kBase = 0x7'0000'0000;

  Board() {
    std::ranges::copy(Encoding(config).encode(program), dram.begin());
    bench.dram().map(kBase, dram);
  }
  void launch() { driver.launch({kBase, dram}, 0, std::ssize(program)); }
  uint32_t status() { return port.read(Register::kStatus); }

  Config config = test_config("tiny");
  Program program =
      in_order({load({kAcc, 0, 256, 1, 256}), store(0, 2048, 256), load({kInp, 0, 2048, 1, 256})});
  Bytes dram = noise(3 * 4096, 1);
  rtl::Bench bench{config, rtl::bench_options_from_environment()};
  BenchPort port{bench};
  RegisterDriver driver{config, port};
};

TEST_F(Board, AResetAtAnyMomentLetsBurstsEnd) {
  bench.dram().set_stalls({30, 1});
  for (int moment = 0; moment < 1500; moment += 37) {
    launch();
    bench.run_until_interrupt(moment);
    driver.reset();
    EXPECT_TRUE(bench.bus_is_idle());
    EXPECT_EQ(status(), 0);
  }
  launch();
  driver.wait();
  EXPECT_EQ(dram[8192 + 1023], dram[4096 + 4 * 1023]);
}

TEST_F(Board, TheInterruptFollowsDoneWhileEnabled) {
  launch();
  EXPECT_EQ(status(), 1 << kStatusRunning);
  EXPECT_TRUE(bench.run_until_interrupt(10'000));
  EXPECT_EQ(status(), 1 << kStatusDone);
  port.write(Register::kInterruptEnable, 0);
  EXPECT_FALSE(bench.run_until_interrupt(1));
}

TEST_F(Board, RegistersKeepTheBytesWrittenButNotDuringALaunch) {
  using enum Register;
  const std::vector<std::pair<Register, uint32_t>> writable_bits{{kBaseLow, ~0xFFFU},
                                                                 {kBaseHigh, ~0U},
                                                                 {kWindowLow, ~0U},
                                                                 {kWindowHigh, ~0U},
                                                                 {kProgramLow, ~0U},
                                                                 {kProgramHigh, ~0U},
                                                                 {kInstructionCount, ~0U},
                                                                 {kReadAhead, 0xFFFF},
                                                                 {kBusAttributes, 0x7F},
                                                                 {kInterruptEnable, 1},
                                                                 {kCounters + 2 * kCounterCount, 0}};
  for (const auto& [address, mask] : writable_bits) {
    port.write(address, ~0U);
    bench.write_register(static_cast<uint32_t>(address), 0x12345678, 0b0100);
    EXPECT_EQ(port.read(address), 0xFF34FFFF & mask) << static_cast<int>(address);
  }
  launch();
  port.write(kInstructionCount, 0);
  EXPECT_EQ(port.read(kInstructionCount), program.size());
}

TEST_F(Board, DramThatRefusesABurstIsAFault) {
  // The window claims three pages. With one, the LOAD finds nothing; with two, the STORE.
  for (const int pages : {0, 1, 2}) {
    bench.dram().map(kBase, std::span(dram).first(size_t{4096} * pages));
    launch();
    EXPECT_EQ(outcome_of([&] { driver.wait(); }), Outcome(kBusError, pages / 2));
    EXPECT_TRUE(bench.bus_is_idle());
  }
}

// The host polls while the launch runs. The instruction before the one that a module holds must have
// started, and the one after it must not. That pins each span, and so each layer, from both sides.
TEST_F(Board, EachInstructionStartsWhenPredicted) {
  RandomProgram random = random_program(config, 5, 100);
  std::vector<CycleSpan> spans;
  predict_cycles(config, random.instructions,
                 {random.program_address, micro_ops_in(config, random.window), &spans});
  bench.dram().map(kBase, random.window);

  for (const Unit unit : {Unit::kLoad, Unit::kCompute, Unit::kStore}) {
    std::vector<int64_t> own;
    for (size_t index = 0; index < spans.size(); ++index) {
      if (unit_of(random.instructions[index]) == unit) own.push_back(index);
    }
    driver.launch({kBase, random.window}, random.program_address, std::ssize(spans));
    int checked = 0;
    while ((status() & 1 << kStatusDone) == 0) {
      const int64_t before = port.read(Register::kCounters);
      const auto held =
          std::ranges::find(own, port.read(Register::kLoadInstruction + static_cast<int>(unit)));
      const int64_t after = port.read(Register::kCounters);
      if (before < spans[own.front()].start || held == own.begin()) continue;
      ASSERT_NE(held, own.end());
      ASSERT_LT(spans[held[-1]].start, after);
      ASSERT_LE(before, held == own.end() - 1 ? after : std::max(spans[*held].end, spans[held[1]].start));
      ++checked;
    }
    driver.wait();
    EXPECT_GT(checked, 100);
  }
}

TEST_F(Board, HardwareForAnotherConfigIsRefused) {
  EXPECT_THAT(error_of([&] { RegisterDriver(test_config("classic"), port); }),
              HasSubstr("built for another config"));
}

// A test double: registers that hold what the test puts there.
class FrozenPort : public RegisterPort {
 public:
  uint32_t read(Register address) override { return values[address]; }
  void write(Register /*address*/, uint32_t /*value*/) override {}
  void wait_for_interrupt(int64_t /*cycles*/) override {}

  std::map<Register, uint32_t> values;
};

TEST(Driver, NamesForeignHardwareAndALaunchThatStandsStill) {
  const Config config;
  FrozenPort port;
  const auto attach = [&] { return RegisterDriver(config, port); };
  EXPECT_THAT(error_of(attach), HasSubstr("ID is 0x00000000"));
  port.values[Register::kId] = kDeviceId;
  EXPECT_THAT(error_of(attach), HasSubstr("version 0 of the ISA"));
  port.values[Register::kIsaVersion] = kIsaVersion;
  port.values[Register::kFingerprint] = fingerprint(config);

  RegisterDriver driver = attach();
  const Bytes dram = Encoding(config).encode(Program{load({kAcc, 0, 0, 1, 1})});
  port.values[Register::kComputeActivity] = 1 + static_cast<int>(Stall::kMemory);
  driver.launch({0, dram}, 0, 1);
  EXPECT_THAT(
      error_of([&] { driver.wait(); }),
      testing::AllOf(HasSubstr("timed out"), HasSubstr("compute waits for DRAM at instruction 0 (LOAD ACC")));
}

}  // namespace
}  // namespace vtakit
