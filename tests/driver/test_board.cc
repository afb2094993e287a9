#include "test_board.h"

#include "driver/self_test.h"
#include "fake_bridge.h"
#include "fake_linux.h"

#ifdef VTAKIT_XRT_ROOT
#include "xrt/fake_card.h"
#endif

namespace vtakit {

TestBoard::TestBoard() : bench(classic_config(), rtl::bench_options_from_environment()) {}

std::string TestBoard::self_test_error(const Config& config) {
  const KnownConfig known{"mine", config};
  steps_passed.clear();
  return error_of([&] {
    test_board(
        [&] { return open_platform(); }, {&known, 1},
        [&](std::string_view step, const std::string& /*finding*/) { steps_passed.emplace_back(step); });
  });
}

uint32_t TestBoard::read_register(uint32_t offset, bool driver_polls) {
  if (forged_registers.contains(Register{offset})) return forged_registers[Register{offset}];
  if (Register{offset} == Register::kCounters + 2 * kCycleCounter &&
      (bench.read_register(static_cast<uint32_t>(Register::kStatus)) >> kStatusRunning & 1) != 0) {
    return static_cast<uint64_t>(1e6 * clock_mhz * power_on_.seconds());
  }
  const uint32_t value = bench.read_register(offset);
  if (driver_polls && Register{offset} == Register::kStatus && value == 1 << kStatusRunning) run_a_while();
  return value;
}

void TestBoard::write_register(uint32_t offset, uint32_t value) {
  if (on_reset && Register{offset} == Register::kControl && value == 1 << kControlReset) on_reset();
  bench.write_register(offset, value);
}

bool TestBoard::run_a_while() { return bench.run_until_interrupt(2000); }

std::vector<std::string> test_board_names() {
  std::vector<std::string> names{"uio_coherent", "uio_maintained", "uio_reserved", "uio_zocl", "litex"};
#ifdef VTAKIT_XRT_ROOT
  names.emplace_back("xrt");
#endif
  return names;
}

std::unique_ptr<TestBoard> make_test_board(const std::string& name) {
  if (name == "uio_coherent") return std::make_unique<FakeLinux>(FakeLinux::kCoherent);
  if (name == "uio_maintained") return std::make_unique<FakeLinux>(FakeLinux::kMaintained);
  if (name == "uio_reserved") return std::make_unique<FakeLinux>(FakeLinux::kReserved);
  if (name == "uio_zocl") return std::make_unique<FakeLinux>(FakeLinux::kZocl);
  if (name == "litex") return std::make_unique<FakeBridge>();
#ifdef VTAKIT_XRT_ROOT
  if (name == "xrt") return std::make_unique<FakeCard>();
#endif
  return nullptr;
}

}  // namespace vtakit
