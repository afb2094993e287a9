// Illegal programs: each ends with the right code, at the right instruction.
#include "rig.h"

namespace vtakit {
namespace {

using enum FaultCode;
using testing::HasSubstr;
using Outcome = std::pair<FaultCode, int64_t>;

Outcome outcome_of(const std::function<void()>& body) {
  try {
    body();
    return {kNone, 0};
  } catch (const Fault& fault) {
    EXPECT_THAT(fault.what(), HasSubstr("instruction " + std::to_string(fault.instruction_index())));
    EXPECT_THAT(fault.what(), HasSubstr(name_of(fault.code())));
    return {fault.code(), fault.instruction_index()};
  }
}

// The code that `instruction` raises, with one micro-op loaded.
FaultCode fault_of(const Instruction& instruction, MicroOp micro_op = {},
                   const Config& config = modern_config()) {
  Rig rig(config);
  const auto [code, index] =
      outcome_of([&] { rig.launch({rig.micro_ops({micro_op}), instruction, kFinish}); });
  if (code != kNone) {
    EXPECT_EQ(index, 1);
  }
  return code;
}

TEST(Faults, NumbersWithoutAMeaning) {
  for (int number = 0; number <= 70; ++number) {
    if (number >= std::ssize(named_values<Opcode>())) {
      EXPECT_EQ(fault_of({.opcode = static_cast<Opcode>(number)}), kUnknownOpcode) << number;
    }
    if (number >= std::ssize(kAluOperations)) {
      EXPECT_EQ(fault_of(alu(static_cast<AluOp>(number))), kUnknownOperation) << number;
    }
  }
  EXPECT_EQ(fault_of(set(Setting{5}, 0)), kUnknownOperation);
  EXPECT_EQ(fault_of(load(Memory{70}, 0, 0, 1)), kUnknownMemory);
  EXPECT_EQ(fault_of(load(Memory::kOutHigh, 0, 0, 1)), kUnknownMemory);
  EXPECT_EQ(fault_of(store(0, 0, 1, Memory::kWgt4Bit)), kUnknownMemory);
  EXPECT_EQ(fault_of(load(Memory::kOut, 0, 0, 1)), kUnknownMemory);
  EXPECT_EQ(fault_of({.opcode = Opcode::kStore, .transfer = {Memory::kInp, 0, 0, 1, 1}}), kUnknownMemory);
}

TEST(Faults, EachExtensionNeedsItsOwnSwitch) {
  struct Case {
    Instruction instruction;
    ExtensionFlag needed;
    FaultCode without_it;
    FaultCode on_classic;
  };
  const std::vector<Case> cases{
      {alu(AluOp::kRequant), &Extensions::requantize, kUnknownOperation, kUnknownOperation},
      {set(Setting::kClamp, 0), &Extensions::requantize, kUnknownOperation, kUnknownOpcode},
      {set(Setting::kPadValue, 0), &Extensions::pad_value, kUnknownOperation, kUnknownOpcode},
      {alu(AluOp::kLookup), &Extensions::lookup, kUnknownOperation, kUnknownOperation},
      {load(Memory::kTable, 0, 0, 1), &Extensions::lookup, kUnknownMemory, kUnknownMemory},
      {alu(AluOp::kInterpolate), &Extensions::interpolate, kUnknownOperation, kUnknownOperation},
      {set(Setting::kClamp, 0), &Extensions::interpolate, kNone, kUnknownOpcode},
      {load(Memory::kTable, 0, 0, 256), &Extensions::interpolate, kIndexOutOfRange, kUnknownMemory},
      {load(Memory::kWgt4Bit, 0, 0, 1), &Extensions::packed_weights, kUnknownMemory, kUnknownMemory},
      {store(0, 0, 1, Memory::kOutLow), &Extensions::wide_store, kUnknownMemory, kUnknownMemory},
      {store(0, 0, 1, Memory::kOutHigh), &Extensions::wide_store, kUnknownMemory, kUnknownMemory},
      {set(Setting::kMode, 1), &Extensions::sliding_window, kUnknownOperation, kUnknownOpcode},
      {set(Setting::kMode, 2), &Extensions::max_mode, kUnknownOperation, kUnknownOpcode},
      {set(Setting::kMode, 4), &Extensions::fused_requantize, kUnknownOperation, kUnknownOpcode},
      {set(Setting::kMode, 8), &Extensions::fused_residual, kUnknownOperation, kUnknownOpcode},
      {set(Setting::kInterleaveOut, 1), &Extensions::interleave, kUnknownOperation, kUnknownOpcode},
      {load(Memory::kScale, 0, 0, 64), &Extensions::fused_requantize, kUnknownMemory, kUnknownMemory},
      {load(Memory::kWgtColumns, 0, 0, 1), &Extensions::gather_weights, kUnknownMemory, kUnknownMemory},
      {alu(AluOp::kReduceMax), &Extensions::reduce, kUnknownOperation, kUnknownOperation},
      {{.opcode = Opcode::kGemmX, .depthwise = true},
       &Extensions::depthwise,
       kUnknownOperation,
       kUnknownOpcode},
      {{.opcode = Opcode::kGemmX, .overwrite = true},
       &Extensions::overwrite,
       kUnknownOperation,
       kUnknownOpcode},
  };
  for (const auto& [instruction, needed, without_it, on_classic] : cases) {
    Config only = classic_config();
    Config all_but = extended_config();
    only.extensions.*needed = true;
    all_but.extensions.*needed = false;
    EXPECT_EQ(fault_of(instruction, {}, only), kNone);
    EXPECT_EQ(fault_of(instruction, {}, all_but), without_it);
    EXPECT_EQ(fault_of(instruction, {}, classic_config()), on_classic);
  }
  EXPECT_THAT(Rig(classic_config()).error({alu(AluOp::kLookup), kFinish}), HasSubstr("needs lookup"));
}

TEST(Faults, AnEmptyLoadOfAnEscapedMemoryStaysInComputeAsInTheBaseIsa) {
  EXPECT_EQ(fault_of(with(kPushPrev, load(Memory::kWgt4Bit, 0, 0, 0))), kNone);
  EXPECT_EQ(fault_of(with(kPushPrev, load(Memory::kWgt4Bit, 0, 0, 1))), kNoNeighbour);
}

TEST(Faults, TokensForNeighboursThatDoNotExist) {
  EXPECT_EQ(fault_of(idle(Unit::kLoad, kPopPrev)), kNoNeighbour);
  EXPECT_EQ(fault_of(idle(Unit::kLoad, kPushPrev)), kNoNeighbour);
  EXPECT_EQ(fault_of(idle(Unit::kStore, kPopNext)), kNoNeighbour);
  EXPECT_EQ(fault_of(idle(Unit::kStore, kPushNext)), kNoNeighbour);
}

TEST(Faults, TransfersMayReachTheLastRowAndTheLastByteButNoFurther) {
  for (const Memory memory : named_values<Memory>()) {
    const int64_t count = is_gathered(memory) ? 17 : 2;  // two rows of the buffer
    const auto transfer = [&](int64_t sram, int64_t dram) {
      return is_stored(memory) ? store(sram, dram, count, memory) : load(memory, sram, dram, count);
    };
    const int64_t rows = modern_config().depth(memory);
    const int64_t elements = Rig::kDramBytes / modern_config().element_bytes(memory);
    EXPECT_EQ(fault_of(transfer(rows - 2, elements - count)), kNone);
    EXPECT_EQ(fault_of(transfer(rows - 1, 0)), kIndexOutOfRange);
    EXPECT_EQ(fault_of(transfer(0, elements - 1)), kAddressOutOfRange);
    EXPECT_EQ(fault_of(transfer(0, 0xffffffff)), kAddressOutOfRange);
  }
  EXPECT_EQ(fault_of({.opcode = Opcode::kLoad, .transfer = {Memory::kInp, 2047, 0, 1, 1, 1, 0, 0, 0, 1}}),
            kIndexOutOfRange);
}

TEST(Faults, StepsMayReachTheLastRowButNoFurther) {
  const auto both = [](const Instruction& instruction, MicroOp last, int32_t MicroOp::* field) {
    const FaultCode at_last = fault_of(instruction, last);
    ++(last.*field);
    return std::pair(at_last, fault_of(instruction, last));
  };
  const std::pair edge(kNone, kIndexOutOfRange);
  const Instruction product = gemm({0, 1, 3, 2, 10, 1, 20, 2, 30, 3});
  EXPECT_EQ(both(product, {2026, 0, 0}, &MicroOp::dst), edge);
  EXPECT_EQ(both(product, {0, 2005, 0}, &MicroOp::src), edge);
  EXPECT_EQ(both(product, {0, 0, 960}, &MicroOp::wgt), edge);
  EXPECT_EQ(both(alu(AluOp::kAdd, {0, 1, 1, 2, 0, 0, 0, 1}), {0, 2046, 0}, &MicroOp::src), edge);
  EXPECT_EQ(both(alu(AluOp::kRequant), {0, 2046, 0}, &MicroOp::src), edge);
  const Instruction depthwise{
      .opcode = Opcode::kGemmX, .loops = {0, 1, 2, 2, 0, 0, 0, 0, 1023, 5}, .depthwise = true};
  EXPECT_EQ(both(depthwise, {0, 0, 10}, &MicroOp::wgt), edge);
  EXPECT_EQ(fault_of(gemm({8191, 8192, 1, 1})), kNone);
  EXPECT_EQ(fault_of(gemm({8191, 8193, 1, 1})), kIndexOutOfRange);
}

TEST(Faults, WhatIsNotTouchedIsNotChecked) {
  const Loops wild_sources{0, 1, 2, 2, 0, 0, 2047, 2047, 1023, 1023};
  EXPECT_EQ(fault_of({.opcode = Opcode::kGemm, .loops = wild_sources, .reset = true}), kNone);
  EXPECT_EQ(fault_of(alu_imm(AluOp::kAdd, 1, wild_sources)), kNone);
  EXPECT_EQ(fault_of(alu(AluOp::kLookup, wild_sources)), kNone);
  EXPECT_EQ(fault_of(gemm({0, 9000, 0, 5, 2047, 2047})), kNone);
  EXPECT_EQ(
      fault_of({.opcode = Opcode::kLoad, .transfer = {Memory::kOut, 65535, 0xffffffff, 9, 0, 9, 1, 1, 1, 1}}),
      kNone);
  EXPECT_EQ(fault_of(load(Memory{70}, 65535, 0xffffffff, 0)), kNone);
}

TEST(Faults, ReversedMicroOpsEvenWithoutIterations) {
  EXPECT_EQ(fault_of(gemm({5, 4, 0, 0})), kMicroOpsReversed);
}

TEST(Faults, AProgramNeedsFinishAndEndsThere) {
  Rig rig;
  EXPECT_EQ(outcome_of([&] { rig.launch({}); }), Outcome(kNoFinish, 0));
  EXPECT_EQ(outcome_of([&] { rig.launch({gemm(), gemm()}); }), Outcome(kNoFinish, 2));
  EXPECT_EQ(rig.launch({gemm(), kFinish, gemm(), {.opcode = Opcode{7}}}).gemm_steps, 1);
}

TEST(Faults, AProgramMustLieInTheWindow) {
  Rig rig;
  const auto run_at = [&](int64_t address, int64_t count) {
    return outcome_of([&] { rig.simulator().run(rig.dram(), address, count); });
  };
  EXPECT_EQ(run_at(Rig::kDramBytes - 32, 3), Outcome(kAddressOutOfRange, 2));
  EXPECT_EQ(run_at(8, 1), Outcome(kAddressOutOfRange, 0));
  EXPECT_EQ(run_at(-16, 1), Outcome(kAddressOutOfRange, 0));
  EXPECT_EQ(run_at(INT64_MAX - 15, 1), Outcome(kAddressOutOfRange, 0));
  EXPECT_THAT(error_of([&] { run_at(0, INT64_MAX); }), HasSubstr("limit"));
}

TEST(Faults, AKnownProgramIsCheckedAgainstASmallerWindow) {
  Rig rig;
  rig.launch({store(0, Rig::kDramBytes / 16 - 1, 1), kFinish});
  const auto smaller = rig.dram().first(Rig::kDramBytes - 16);
  EXPECT_EQ(outcome_of([&] { rig.simulator().run(smaller, Rig::kProgramAddress, 2); }),
            Outcome(kAddressOutOfRange, 0));
}

TEST(Faults, LoopsThatWouldRunForHoursAreRefusedAtOnce) {
  EXPECT_THAT(Rig().error({gemm(), gemm({0, 8192, 16383, 16383}), kFinish}),
              testing::ContainsRegex("instruction 1 .*past the simulator's limit"));
  EXPECT_EQ(fault_of(gemm({0, 8192, 16383, 16383, 1})), kIndexOutOfRange);
}

}  // namespace
}  // namespace vtakit
