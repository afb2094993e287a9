#include "driver/self_test.h"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "driver/clock_meter.h"
#include "driver/platform.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "hardware/isa/microarchitecture.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit {
namespace {

using Program = std::vector<Instruction>;

constexpr int kSumBytes = sizeof(int32_t);

constexpr std::string_view kCacheRemedy =
    "a cache is stale, or the accelerator reaches other memory than the host. On uio, the vta-dma node may "
    "say dma-coherent only if the port snoops the caches, and vtakit,axi-cache and vtakit,dma-offset must "
    "suit the port. On xrt, the kernel needs all 64 address bits";

void step(std::string_view name, const StepPassed& passed, const std::function<std::string()>& body) {
  passed(name, with_context(fmt::format("the self-test failed at '{}'", name), body));
}

// A window with room for each of the things that a small program needs.
class TestWindow {
 public:
  enum Area : uint8_t { kProgram, kMicroOps, kInputs, kWeights, kOutputs, kAreaCount };

  // Up to this many elements of any memory fit an area.
  static constexpr int64_t kRows = 16;

  explicit TestWindow(Device& device)
      : device_(device),
        config_(device.config()),
        area_bytes_(std::max<int64_t>({kPageBytes, kRows * config_.element_bytes(Memory::kInp),
                                       kRows * config_.element_bytes(Memory::kWgt),
                                       kRows * config_.element_bytes(Memory::kAcc)})),
        window_(device.allocate(kAreaCount * area_bytes_)) {}

  Device& device() { return device_; }
  const Config& config() const { return config_; }
  int64_t rows_of(Memory memory) const { return std::min(kRows, config_.depth(memory)); }

  std::span<int8_t> values(Area area) {
    return {reinterpret_cast<int8_t*>(&window_->bytes()[area * area_bytes_]),
            static_cast<size_t>(area_bytes_)};
  }

  void scramble(Area area) {
    for (int8_t& value : values(area)) value = static_cast<int8_t>(random_() >> 8);
  }

  // Of `count` elements, from the `first` of the area on, and from the buffer's start.
  Transfer transfer(Memory memory, Area area, int64_t count, int64_t first = 0) const {
    return {memory, 0, area * area_bytes_ / config_.element_bytes(memory) + first, 1, count, count};
  }

  void start(const Program& program) {
    std::ranges::copy(Encoding(config_).encode(program), window_->bytes().begin());
    device_.sync(*window_, Sync::kToDevice, 0, kAreaCount * area_bytes_);
    device_.launch(*window_, 0, std::ssize(program));
  }

  void run(const Program& program) {
    start(program);
    device_.wait();
    device_.sync(*window_, Sync::kToHost, kOutputs * area_bytes_, area_bytes_);
  }

 private:
  Device& device_;
  const Config& config_;
  int64_t area_bytes_;
  std::unique_ptr<DeviceBuffer> window_;
  std::minstd_rand random_;
};

std::string find_config(RegisterPort& port, std::span<const KnownConfig> configs, Config& found) {
  const uint32_t built_for = port.read(Register::kFingerprint);
  for (const auto& [name, config] : configs) {
    if (fingerprint(config) != built_for) continue;
    found = config;
    return fmt::format("{} ({})", name, summarize(config));
  }
  std::vector<std::string> names;
  for (const KnownConfig& known : configs) names.push_back(known.name);
  fail(
      "the device was built for another config than {}: its fingerprint is {:08x}; name the config that the "
      "bitstream was built from, which has that fingerprint in 'vtakit config'",
      join(names, ", "), built_for);
}

// The least that needs DRAM.
std::string check_dma(TestWindow& window) {
  constexpr std::string_view kRemedy =
      "the port to DRAM must be enabled and clocked, and vtakit,dma-offset and vtakit,axi-prot must suit it";
  try {
    window.run({{.opcode = Opcode::kFinish}});
  } catch (const Fault& fault) {
    require(fault.code() != FaultCode::kBusError, "DRAM refuses the accelerator's reads: {}", kRemedy);
    fail("the accelerator did not read the instruction that the host wrote: {}", kCacheRemedy);
  } catch (const Error& error) {
    fail("{}\nDRAM does not answer the accelerator: {}", error.what(), kRemedy);
  }
  return fmt::format("fetched and ran one instruction in {} cycles", window.device().cycles().total);
}

// Copies through the same addresses again and again, so that both sides' caches hold the last round's bytes.
// The rounds differ in length, so the counters tell which program the accelerator read.
std::string check_coherence(TestWindow& window) {
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t rows = window.rows_of(Memory::kAcc) - round % 2;
    const int64_t size_bytes = rows * window.config().element_bytes(Memory::kOut);
    window.scramble(TestWindow::kInputs);
    try {
      window.run({{.opcode = Opcode::kLoad,
                   .push_next = true,
                   .transfer = window.transfer(Memory::kAcc8Bit, TestWindow::kInputs, rows)},
                  {.opcode = Opcode::kStore,
                   .pop_prev = true,
                   .transfer = window.transfer(Memory::kOut, TestWindow::kOutputs, rows)},
                  {.opcode = Opcode::kFinish}});
    } catch (const Fault& fault) {
      if (fault.code() == FaultCode::kBusError) throw;
      fail("the accelerator did not read the program that the host wrote: {}", kCacheRemedy);
    }
    require(window.device().counters().out_store_bytes == size_bytes,
            "the accelerator ran an earlier program than the host wrote: {}", kCacheRemedy);
    require(std::ranges::equal(window.values(TestWindow::kOutputs).first(size_bytes),
                               window.values(TestWindow::kInputs).first(size_bytes)),
            "the host did not read back the bytes that the accelerator copied: {}", kCacheRemedy);
  }
  return fmt::format("each side saw the other's writes in {} rounds", kRounds);
}

// Each row of ACC gets its row of INP times every element of WGT, and goes out a byte at a time.
Program gemm_program(const TestWindow& window, int64_t rows, int64_t weights) {
  const Loops each_row{.uop_end = 1, .iter_out = rows, .iter_in = 1, .dst_out = 1};
  const Loops products{
      .uop_end = 1, .iter_out = rows, .iter_in = weights, .dst_out = 1, .src_out = 1, .wgt_in = 1};
  Program program{
      {.opcode = Opcode::kLoad, .transfer = window.transfer(Memory::kUop, TestWindow::kMicroOps, 1)},
      {.opcode = Opcode::kGemm, .loops = each_row, .reset = true},
      {.opcode = Opcode::kLoad, .transfer = window.transfer(Memory::kInp, TestWindow::kInputs, rows)},
      {.opcode = Opcode::kLoad,
       .push_next = true,
       .transfer = window.transfer(Memory::kWgt, TestWindow::kWeights, weights)},
      {.opcode = Opcode::kGemm, .pop_prev = true, .push_next = true, .loops = products}};
  for (int byte = 0; byte < kSumBytes; ++byte) {
    program.push_back({.opcode = Opcode::kStore,
                       .pop_prev = true,
                       .push_prev = true,
                       .transfer = window.transfer(Memory::kOut, TestWindow::kOutputs, rows, byte * rows)});
    program.push_back({.opcode = Opcode::kAlu,
                       .pop_next = true,
                       .push_next = byte + 1 < kSumBytes,
                       .loops = each_row,
                       .operation = AluOp::kShr,
                       .use_imm = true,
                       .imm = 8});
  }
  program.push_back({.opcode = Opcode::kFinish});
  return program;
}

// Sums are numbered in ACC's order.
int32_t expected_sum(TestWindow& window, int64_t sum, int64_t weights) {
  const int64_t block_in = window.config().block_in();
  const int64_t block_out = window.config().block_out();
  const int8_t* const inputs = &window.values(TestWindow::kInputs)[sum / block_out * block_in];
  int32_t total = 0;
  for (int64_t element = 0; element < weights; ++element) {
    const int64_t row = element * block_out + sum % block_out;
    total = std::inner_product(inputs, inputs + block_in,
                               &window.values(TestWindow::kWeights)[row * block_in], total);
  }
  return total;
}

int32_t stored_sum(TestWindow& window, int64_t sum, int64_t sums) {
  uint32_t bits = 0;
  for (int byte = kSumBytes - 1; byte >= 0; --byte) {
    bits = bits << 8 | static_cast<uint8_t>(window.values(TestWindow::kOutputs)[byte * sums + sum]);
  }
  return static_cast<int32_t>(bits);
}

std::string check_gemm(TestWindow& window) {
  const int64_t rows = std::min(window.rows_of(Memory::kInp), window.rows_of(Memory::kAcc));
  const int64_t weights = window.rows_of(Memory::kWgt);
  window.scramble(TestWindow::kInputs);
  window.scramble(TestWindow::kWeights);
  window.run(gemm_program(window, rows, weights));

  const int64_t sums = rows * window.config().batch() * window.config().block_out();
  for (int64_t sum = 0; sum < sums; ++sum) {
    const int32_t actual = stored_sum(window, sum, sums);
    const int32_t expected = expected_sum(window, sum, weights);
    require(actual == expected,
            "sum {} is {}, and should be {}, though copies work: check that the design met timing, and that "
            "its clock is no faster than it was built for",
            sum, actual, expected);
  }
  return fmt::format("{} sums of {} products are right, after {} cycles", with_commas(sums),
                     weights * window.config().block_in(), with_commas(window.device().cycles().total));
}

// Over four billion steps, which outlast the measurement at any FPGA's clock.
Program endless_program(const TestWindow& window) {
  constexpr int64_t kIterations = (1 << 14) - 1;
  Program program(16, {.opcode = Opcode::kGemm,
                       .loops = {.uop_end = 1, .iter_out = kIterations, .iter_in = kIterations},
                       .reset = true});
  program.insert(program.begin(), {.opcode = Opcode::kLoad,
                                   .transfer = window.transfer(Memory::kUop, TestWindow::kMicroOps, 1)});
  program.push_back({.opcode = Opcode::kFinish});
  return program;
}

// A fingerprint leaves out the clock, so a config that was picked by that from several cannot say what it
// should be.
std::string check_clock(TestWindow& window, Platform& platform, bool config_was_named) {
  if (!platform.has_real_clock()) return "simulated, so not measured";
  window.start(endless_program(window));
  const auto [low_mhz, high_mhz] = measure_clock(platform.registers());
  window.device().reset();

  const double measured_mhz = (low_mhz + high_mhz) / 2;
  if (!config_was_named) return fmt::format("{:.1f} MHz; name the config to have that checked", measured_mhz);
  // CLOCK_MHZ is rounded, and a PLL may be a little off.
  const int wanted_mhz = window.config().clock_mhz;
  const double slack_mhz = 1 + 0.01 * wanted_mhz;
  constexpr std::string_view kRemedy =
      "name the config that the bitstream was built from, and on a Zynq load that with its own overlay";
  require(low_mhz <= wanted_mhz + slack_mhz,
          "it runs at {:.1f} MHz, above the config's {}, so it may miss timing: {}", measured_mhz, wanted_mhz,
          kRemedy);
  require(high_mhz >= wanted_mhz - slack_mhz,
          "it runs at {0:.1f} MHz, below the config's {1}, so reported times would be too short: {2}. If "
          "Vitis lowered the clock, set CLOCK_MHZ to {0:.0f}",
          measured_mhz, wanted_mhz, kRemedy);
  return fmt::format("{:.1f} MHz, and the config says {}", measured_mhz, wanted_mhz);
}

void test_data(TestWindow& window, const StepPassed& passed) {
  step("coherence", passed, [&] { return check_coherence(window); });
  step("GEMM", passed, [&] { return check_gemm(window); });
}

}  // namespace

void print_step(std::string_view step, const std::string& finding) {
  fmt::print("ok  {:<10} {}\n", step, finding);
  std::fflush(stdout);
}

void test_board(const std::function<std::unique_ptr<Platform>()>& open, std::span<const KnownConfig> configs,
                const StepPassed& passed) {
  std::unique_ptr<Platform> opened;
  step("access", passed, [&] {
    opened = open();
    return opened->location();
  });
  Platform& platform = *opened;
  step("identity", passed, [&] {
    check_identity(platform.registers());
    return fmt::format("vtakit's accelerator, with version {} of the ISA", kIsaVersion);
  });
  Config config;
  step("config", passed, [&] { return find_config(platform.registers(), configs, config); });

  std::unique_ptr<Device> device;
  step("reset", passed, [&] {
    device = open_platform_device(config, std::move(opened));
    return "no burst is left waiting";
  });
  std::optional<TestWindow> window;
  step("memory", passed, [&] {
    window.emplace(*device);
    return platform.memory().description;
  });
  step("DMA", passed, [&] { return check_dma(*window); });
  step("interrupt", passed,
       [&] { return platform.check_interrupt() ? "arrives" : "unused: the driver polls"; });
  test_data(*window, passed);
  step("clock", passed, [&] { return check_clock(*window, platform, configs.size() == 1); });
}

void test_device(Device& device, const StepPassed& passed) {
  TestWindow window(device);
  test_data(window, passed);
}

}  // namespace vtakit
