#include "driver/devices/rtl_device.h"

#include <algorithm>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "hardware/isa/microarchitecture.h"
#include "simulator/behavioural/program.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/pages.h"

namespace vtakit {
namespace {

// Just short of 8 GiB, so that addresses need their high word, and soon carry into it.
constexpr uint64_t kFirstBusAddress = (uint64_t{1} << 33) - uint64_t{3} * kPageBytes;

// The simulated DRAM is the host's own memory.
class BenchBuffer : public BusBuffer {
 public:
  BenchBuffer(rtl::Dram& dram, uint64_t bus_address, int64_t size_bytes)
      : dram_(dram), bus_address_(bus_address), pages_(size_bytes) {
    dram_.map(bus_address_, pages_.bytes());
  }
  ~BenchBuffer() override { dram_.unmap(bus_address_); }

  std::span<std::byte> bytes() override { return pages_.bytes(); }
  uint64_t bus_address() const override { return bus_address_; }
  void sync(Sync /*direction*/, int64_t /*offset_bytes*/, int64_t /*size_bytes*/) override {}

 private:
  rtl::Dram& dram_;
  uint64_t bus_address_;
  Pages pages_;
};

rtl::BenchOptions bench_options(const DeviceOptions& options) {
  rtl::BenchOptions bench = rtl::bench_options_from_environment();
  bench.waves_path = options.waves_path;
  return bench;
}

class RtlPlatform : public Platform {
 public:
  RtlPlatform(const Config& config, const DeviceOptions& options)
      : config_(config), bench_(config, bench_options(options)), port_(bench_) {
    bench_.dram().set_stalls({options.bus_stall_percent, options.bus_stall_seed});
  }

  std::string location() const override { return "the RTL, under Verilator"; }
  bool is_simulated() const override { return true; }

  RegisterPort& registers() override { return port_; }

  bool check_interrupt() override {
    require(bench_.run_until_interrupt(1), "the RTL's interrupt is low after a launch");
    return true;
  }

  DmaMemory memory() override { return {"the host's own"}; }

  std::unique_ptr<BusBuffer> allocate(int64_t size_bytes) override {
    auto buffer = std::make_unique<BenchBuffer>(bench_.dram(), next_bus_address_, size_bytes);
    next_bus_address_ += round_up(size_bytes, kPageBytes) + kPageBytes;
    return buffer;
  }

  // One corrupt loop count could keep a simulation going for years.
  void vet(std::span<const std::byte> window, int64_t address, int64_t count) const override {
    behavioural::check_instruction_count(count);
    const Encoding encoding(config_);
    check_program_placement(address, count, encoding.instruction_bytes(), std::ssize(window));
    std::vector<Instruction> program =
        encoding.decode_program(window.subspan(address, count * encoding.instruction_bytes()));
    program.erase(std::ranges::find(program, Opcode::kFinish, &Instruction::opcode), program.end());
    behavioural::check_work(config_, program);
  }

 private:
  Config config_;
  rtl::Bench bench_;
  BenchPort port_;
  uint64_t next_bus_address_ = kFirstBusAddress;
};

}  // namespace

std::unique_ptr<Platform> open_rtl_platform(const Config& config, const DeviceOptions& options) {
  return std::make_unique<RtlPlatform>(config, options);
}

}  // namespace vtakit
