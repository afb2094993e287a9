#include "driver/register_driver.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "hardware/isa/microarchitecture.h"
#include "support/text.h"

namespace vtakit {
namespace {

// The hardware reports a deadlock by itself, so a launch times out only when DRAM stops answering. The
// longest that a sound one goes without progress is to pad the largest buffer.
constexpr int64_t kPatienceCycles = int64_t{1} << 24;
constexpr int64_t kFirstResetPauseCycles = 1 << 6;

// By a module's activity.
constexpr std::array<std::string_view, kActivityCount> kActivities{
    "is working",
    "has no instruction",
    "waits for a token from the module before it",
    "waits for a token from the module after it",
    "waits for room in a token queue",
    "waits for DRAM",
    "is working"};

// A bitstream from another release often differs only in its extensions, which a fingerprint can confirm.
std::string way_to_match(Config config, uint32_t built_for) {
  for (const auto& [name, preset] : presets()) {
    config.extensions = preset.extensions;
    if (fingerprint(config) != built_for) continue;
    if (fingerprint(preset) == built_for) return fmt::format("compile for the preset {}", name);
    return fmt::format("set the config's EXTENSIONS to {}", config_to_json(config)["EXTENSIONS"].dump());
  }
  return "use the config that the bitstream was built from";
}

}  // namespace

void check_identity(RegisterPort& port) {
  const uint32_t id = port.read(Register::kId);
  require(
      id == kDeviceId,
      "the device's ID is {:#010x}, not {:#010x}: it does not hold vtakit's accelerator; load a bitstream "
      "built by 'vtakit board project', and check the registers' address",
      id, kDeviceId);
  const uint32_t version = port.read(Register::kIsaVersion);
  require(version == kIsaVersion, "the device has version {} of the ISA, not {}; rebuild it with this vtakit",
          version, kIsaVersion);
}

RegisterDriver::RegisterDriver(const Config& config, RegisterPort& port)
    : config_(config), port_(port), instruction_bytes_(Encoding(config).instruction_bytes()) {
  check_identity(port_);
  const uint32_t built_for = port_.read(Register::kFingerprint);
  require(built_for == fingerprint(config),
          "the device was built for another config: its fingerprint is {:08x}, and that of this one ({}) is "
          "{:08x}; {}, or build a bitstream for this config",
          built_for, summarize(config), fingerprint(config), way_to_match(config, built_for));

  reset();
  port_.write(Register::kReadAhead, read_ahead_beats(config));
  port_.write(Register::kInterruptEnable, 1);
}

uint64_t RegisterDriver::read_pair(Register low) {
  const uint64_t low_word = port_.read(low);
  return uint64_t{port_.read(low + 1)} << 32 | low_word;
}

void RegisterDriver::write_pair(Register low, uint64_t value) {
  port_.write(low, static_cast<uint32_t>(value));
  port_.write(low + 1, static_cast<uint32_t>(value >> 32));
}

int64_t RegisterDriver::read_counter(int counter) {
  return static_cast<int64_t>(read_pair(Register::kCounters + 2 * counter));
}

bool RegisterDriver::status(int bit) {
  // A bus answers for a device that has gone, with all ones or the like.
  const uint32_t bits = port_.read(Register::kStatus);
  require(bits >> (kStatusResetting + 1) == 0,
          "the device no longer answers: its status reads {:#010x}; reload its bitstream", bits);
  return (bits >> bit & 1) != 0;
}

void RegisterDriver::launch(const BusWindow& window, int64_t program_address, int64_t instruction_count) {
  require(!launched_, "the device is busy: wait for one launch before starting the next");
  const int64_t window_bytes = std::ssize(window.host_bytes);
  require(window.bus_address % kPageBytes == 0, "the window at {:#x} does not start on a page",
          window.bus_address);
  require(window_bytes < int64_t{1} << kLogLargestWindow, "a window of {} is past the hardware's limit of {}",
          format_bytes(window_bytes), format_bytes(int64_t{1} << kLogLargestWindow));
  require(instruction_count >= 0, "a program cannot have {} instructions", instruction_count);
  check_program_placement(program_address, instruction_count, instruction_bytes_, window_bytes);

  window_ = window;
  program_ = window.host_bytes.subspan(program_address, instruction_count * instruction_bytes_);
  write_pair(Register::kBaseLow, window.bus_address);
  write_pair(Register::kWindowLow, window_bytes);
  write_pair(Register::kProgramLow, program_address);
  port_.write(Register::kInstructionCount, instruction_count);
  port_.write(Register::kBusAttributes, window.bus_attributes);
  port_.write(Register::kControl, 1 << kControlStart);
  launched_ = true;
}

// A number that changes whenever the launch gets anywhere.
int64_t RegisterDriver::progress() {
  int64_t sum = read_counter(activity_counter(Unit::kCompute, 0));
  for (int work = kFirstWorkCounter; work < kFirstActivityCounter; ++work) sum += read_counter(work);
  for (int unit = 0; unit < kUnitCount; ++unit) sum += port_.read(Register::kLoadInstruction + unit);
  return sum;
}

void RegisterDriver::wait() {
  if (!launched_) return;
  launched_ = false;
  for (int64_t before = -1;;) {
    port_.wait_for_interrupt(kPatienceCycles);
    if (status(kStatusDone)) break;
    if (const int64_t now = progress(); std::exchange(before, now) == now) {
      const std::string modules = describe_modules();
      with_context("the device timed out" + modules + "\nand could not be reset", [&] { reset(); });
      fail("the device timed out, with no progress in {} cycles:{}", with_commas(kPatienceCycles), modules);
    }
  }
  if (status(kStatusFaulted)) raise_fault();
}

void RegisterDriver::reset() {
  launched_ = false;
  port_.write(Register::kControl, 1 << kControlReset);
  for (int64_t pause = kFirstResetPauseCycles; status(kStatusResetting); pause *= 2) {
    require(pause < kPatienceCycles, "DRAM never answered the device's last bursts; reload its bitstream");
    port_.wait_for_interrupt(pause);
  }
}

Instruction RegisterDriver::instruction_at(int64_t index) const {
  return Encoding(config_).decode(&program_[index * instruction_bytes_]);
}

std::string RegisterDriver::describe_modules() {
  std::string text;
  for (int unit = 0; unit < kUnitCount; ++unit) {
    const uint32_t activity = port_.read(Register::kLoadActivity + unit) % kActivityCount;
    const int64_t index = port_.read(Register::kLoadInstruction + unit);
    text += fmt::format("\n  {} {}", name_of(static_cast<Unit>(unit)), kActivities[activity]);
    if (activity != 1 + static_cast<int>(Stall::kInstruction) &&
        index < std::ssize(program_) / instruction_bytes_) {
      text += " at " + describe_instruction(index, instruction_at(index));
    }
  }
  return text;
}

void RegisterDriver::raise_fault() {
  const auto code = static_cast<FaultCode>(port_.read(Register::kFaultCode));
  const int64_t index = port_.read(Register::kFaultIndex);
  const std::string modules = describe_modules();
  reset();

  if (code == FaultCode::kDeadlock) {
    throw Fault(code, index, fmt::format("deadlock at instruction {}:{}", index, modules));
  }
  if (index >= std::ssize(program_) / instruction_bytes_) {
    throw Fault(code, index, fmt::format("instruction {}: {}", index, name_of(code)));
  }
  const Instruction instruction = instruction_at(index);
  std::string message = fmt::format("{}: {}", describe_instruction(index, instruction), name_of(code));
  try {
    check_instruction(config_, index, instruction, std::ssize(window_.host_bytes));
  } catch (const Fault& with_numbers) {
    if (with_numbers.code() == code) message = with_numbers.what();
  }
  throw Fault(code, index, message);
}

Counters RegisterDriver::counters() {
  Counters counters;
  int counter = kFirstWorkCounter;
  for (const CounterName& work : kCounterNames) counters.*work.value = read_counter(counter++);
  return counters;
}

Cycles RegisterDriver::cycles() {
  Cycles cycles{.total = read_counter(kCycleCounter)};
  for (const Unit unit : {Unit::kLoad, Unit::kCompute, Unit::kStore}) {
    int counter = activity_counter(unit, 0);
    UnitCycles& spent = cycles.units[static_cast<int>(unit)];
    spent.busy = read_counter(counter++);
    for (int64_t& stall : spent.stalls) stall = read_counter(counter++);
  }
  return cycles;
}

}  // namespace vtakit
