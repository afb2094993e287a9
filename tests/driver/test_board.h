// Test doubles for boards. The shipped drivers run unchanged on them, down to the calls into Linux or XRT,
// and behind those is the RTL, with memory that is not the host's.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "driver/platform.h"
#include "simulator/rtl/bench.h"
#include "support/files.h"
#include "support/stopwatch.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

// Holds the `classic` accelerator.
class TestBoard {
 public:
  TestBoard();
  TestBoard(const TestBoard&) = delete;
  TestBoard& operator=(const TestBoard&) = delete;
  virtual ~TestBoard() = default;

  virtual std::unique_ptr<Platform> open_platform() = 0;
  std::unique_ptr<Device> open() { return open_platform_device(classic_config(), open_platform()); }

  // Runs the self-test, and returns its error or "no error".
  std::string self_test_error(const Config& config = classic_config());

  ScratchDir scratch;
  rtl::Bench bench;
  std::map<Register, uint32_t> forged_registers;  // read in place of the RTL's
  double clock_mhz = 100;  // During a launch, the cycle counter follows the host's time at this rate.
  std::function<void()> on_reset;
  std::vector<std::string> steps_passed;  // by the self-test

  // Faults in the calls that move data, where a board has such calls.
  bool loses_uploads = false;
  bool loses_downloads = false;
  int64_t uploaded_bytes = 0;

  // The clock runs only when told to. A driver that polls moves it on with each look at the status.
  uint32_t read_register(uint32_t offset, bool driver_polls);
  void write_register(uint32_t offset, uint32_t value);
  bool run_a_while();

 protected:
  // What memory holds before anyone has written it.
  static constexpr std::byte kJunk{0xA5};

 private:
  Stopwatch power_on_;
};

// Those that this build has, such as "uio_coherent" and "xrt".
std::vector<std::string> test_board_names();
// Null for any other name.
std::unique_ptr<TestBoard> make_test_board(const std::string& name);

}  // namespace vtakit
