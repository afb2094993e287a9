#include "rig.h"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "driver/devices/open.h"
#include "support/error.h"
#include "support/integers.h"

namespace vtakit {
namespace {

constexpr int64_t kProgramRoomBytes = 1 << 17;
constexpr int64_t kProgramAlignment = 32;

}  // namespace

Config test_config(const std::string& name) {
  if (const std::optional<Config> preset = find_preset(name)) return *preset;
  return load_config(source_dir() / "tests/simulator/rtl/configs" / (name + ".json"));
}

int campaign_size() {
  const char* text = std::getenv("VTAKIT_CAMPAIGN");
  return text != nullptr ? std::stoi(text) : 0;
}

Bytes noise(int64_t size_bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  Bytes bytes(size_bytes);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Instruction load(const Transfer& transfer) { return {.opcode = Opcode::kLoad, .transfer = transfer}; }

Instruction store(int64_t sram_base, int64_t dram_base, int64_t count) {
  return {.opcode = Opcode::kStore, .transfer = {Memory::kOut, sram_base, dram_base, 1, count, count}};
}

Instruction gemm(const Loops& loops) { return {.opcode = Opcode::kGemm, .loops = loops}; }

Instruction alu(AluOp operation, const Loops& loops, std::optional<int64_t> imm) {
  return {.opcode = Opcode::kAlu,
          .loops = loops,
          .operation = operation,
          .use_imm = imm.has_value(),
          .imm = imm.value_or(0)};
}

std::vector<Instruction> in_order(const std::vector<Instruction>& program) {
  std::vector<Instruction> ordered;
  const auto append = [&](Instruction next) {
    if (!ordered.empty() && unit_of(ordered.back()) < unit_of(next))
      ordered.back().push_next = next.pop_prev = true;
    if (!ordered.empty() && unit_of(ordered.back()) > unit_of(next))
      ordered.back().push_prev = next.pop_next = true;
    ordered.push_back(next);
  };
  for (const Instruction& instruction : program) {
    const bool far = !ordered.empty() && unit_of(ordered.back()) != unit_of(instruction) &&
                     unit_of(ordered.back()) != Unit::kCompute && unit_of(instruction) != Unit::kCompute;
    if (far) append(gemm({}));
    append(instruction);
  }
  append(kFinish);
  return ordered;
}

Rig::Rig(std::unique_ptr<Device> device, std::span<const std::byte> dram)
    : device_(std::move(device)),
      dram_bytes_(std::ssize(dram)),
      window_(device_->allocate(round_up(dram_bytes_, kProgramAlignment) + kProgramRoomBytes)) {
  std::ranges::copy(dram, window_->bytes().begin());
}

void Rig::run(std::span<const Instruction> program) {
  const Bytes encoded = Encoding(device_->config()).encode(program);
  require(std::ssize(encoded) <= kProgramRoomBytes, "the test's program is too long");
  const int64_t address = round_up(dram_bytes_, kProgramAlignment);
  std::ranges::copy(encoded, window_->bytes().begin() + address);
  run(address, std::ssize(program));
}

void Rig::run(int64_t program_address, int64_t instruction_count) {
  device_->launch(*window_, program_address, instruction_count);
  device_->wait();
}

std::string dram_difference(Rig& actual, Rig& expected) {
  const auto [got, wanted] = std::ranges::mismatch(actual.dram(), expected.dram());
  if (got == actual.dram().end()) return "";
  return fmt::format("byte {} is {}, not {}", got - actual.dram().begin(), std::to_integer<int>(*got),
                     std::to_integer<int>(*wanted));
}

Cycles expect_agreement(const Config& config, std::span<const std::byte> dram,
                        std::span<const Instruction> program) {
  Rig sim(open_device("sim", config, {.verify = true}), dram);
  Rig smooth(open_device("rtl", config), dram);
  Rig stalled(open_device("rtl", config, {.bus_stall_percent = 40, .bus_stall_seed = program.size()}), dram);
  for (Rig* rig : {&sim, &smooth, &stalled}) {
    rig->run(program);
    EXPECT_EQ(dram_difference(*rig, sim), "");
    EXPECT_EQ(rig->device().counters(), sim.device().counters());
  }
  EXPECT_EQ(smooth.device().cycles(), sim.device().cycles());
  return smooth.device().cycles();
}

void PrintTo(const Cycles& cycles, std::ostream* out) {
  *out << cycles.total << " cycles";
  for (const UnitCycles& unit : cycles.units) {
    *out << "; busy " << unit.busy << ", stalls " << testing::PrintToString(unit.stalls);
  }
}

}  // namespace vtakit
