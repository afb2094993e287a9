// Runs the `uio` driver on a real kernel, in QEMU's `virt` machine: the self-test, then a module.
// Usage: kernel_guest MODULE.vta INPUT.npy
//
// QEMU has no accelerator, so a test double answers the register accesses. Everything else goes to Linux:
// sysfs, the lock, both mappings and the interrupt. The double reaches DRAM as the hardware does, by physical
// address.
#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "driver/self_test.h"
#include "driver/sim_device.h"
#include "driver/uio/uio_platform.h"
#include "hardware/isa/microarchitecture.h"
#include "runtime/exec/session.h"
#include "runtime/module/module_file.h"
#include "support/formats/npy.h"
#include "support/integers.h"
#include "support/stopwatch.h"

namespace vtakit {
namespace {

// The interrupt controller of `virt`, and the ID that an UltraScale+ gives pl_ps_irq1[0].
constexpr int64_t kGicAddress = 0x0800'0000;
constexpr int kGicSetPendingWord = 0x200 / 4;
constexpr int kInterruptId = 136;

class AcceleratorDouble : public uio::System {
 public:
  explicit AcceleratorDouble(const Config& config) : sim_(open_sim_device(config)) {
    registers_ = {{Register::kId, kDeviceId},
                  {Register::kIsaVersion, kIsaVersion},
                  {Register::kFingerprint, fingerprint(config)}};
  }

  // A launch does its work at the first look at the status, which still finds it running.
  uint32_t load(const volatile uint32_t* word) override {
    const Register address = register_at(word);
    const uint32_t value = registers_[address];
    if (registers_[Register::kStatus] != 1 << kStatusRunning) return value;
    if (address == Register::kStatus) execute();
    return address == Register::kCounters
               ? static_cast<uint64_t>(1e6 * sim_->config().clock_mhz * clock_.seconds())
               : value;
  }

  void store(volatile uint32_t* word, uint32_t value) override {
    registers_[register_at(word)] = value;
    if (register_at(word) == Register::kControl)
      registers_[Register::kStatus] = value == 1 << kControlStart ? 1 << kStatusRunning : 0;
  }

  // The interrupt is high while a launch is done.
  int poll(int descriptor, std::chrono::nanoseconds timeout) override {
    if (registers_[Register::kStatus] == 1 << kStatusDone) {
      uio::File memory(*this, "/dev/mem", O_RDWR | O_SYNC);
      auto* const gic = reinterpret_cast<volatile uint32_t*>(memory.map(kGicAddress, kPageBytes).data());
      gic[kGicSetPendingWord + kInterruptId / 32] = 1 << kInterruptId % 32;
    }
    return System::poll(descriptor, timeout);
  }

 private:
  static Register register_at(const volatile uint32_t* word) {
    return static_cast<Register>(reinterpret_cast<uintptr_t>(word) % kPageBytes);
  }

  void execute() {
    const int64_t size_bytes = round_up(registers_[Register::kWindowLow], kPageBytes);
    uio::File memory(*this, "/dev/mem", O_RDWR | O_SYNC);
    const std::span<std::byte> dram = memory.map(registers_[Register::kBaseLow], size_bytes);
    const auto window = sim_->allocate(size_bytes);
    std::ranges::copy(dram, window->bytes().begin());
    sim_->launch(*window, registers_[Register::kProgramLow], registers_[Register::kInstructionCount]);
    sim_->wait();
    std::ranges::copy(window->bytes(), dram.begin());

    registers_[Register::kCounters] = sim_->cycles().total;
    int counter = kFirstWorkCounter;
    for (const CounterName& work : kCounterNames)
      registers_[Register::kCounters + 2 * counter++] = sim_->counters().*work.value;
    registers_[Register::kStatus] = 1 << kStatusDone;
  }

  std::unique_ptr<Device> sim_;
  std::map<Register, uint32_t> registers_;
  Stopwatch clock_;
};

void test(const char* module_file, const char* input_file) {
  const runtime::Module module = runtime::read_module(module_file);
  const KnownConfig known{module_file, module.accelerator.config};
  AcceleratorDouble system(known.config);
  test_board([&] { return uio::open_platform(system); }, {&known, 1}, print_step);

  const Tensor input = read_npy(input_file);
  runtime::Session sim(module, {.open_device = [&] { return open_sim_device(known.config); }});
  runtime::Session board(module, {.open_device = [&] {
                           return open_platform_device(known.config, uio::open_platform(system));
                         }});
  const auto is_same = [](const Tensor& a, const Tensor& b) {
    return std::ranges::equal(a.bytes(), b.bytes());
  };
  require(std::ranges::equal(board.run({&input, 1}), sim.run({&input, 1}), is_same),
          "the outputs are not sim's");
  fmt::print("The outputs are sim's.\n");
}

}  // namespace
}  // namespace vtakit

int main(int argc, char** argv) {
  try {
    vtakit::require(argc == 3, "usage: kernel_guest MODULE.vta INPUT.npy");
    vtakit::test(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
