// What every device promises. Each test runs on all of them: on `uio` and `xrt`, over test doubles for the
// board.
#include <algorithm>
#include <array>

#include "driver/coherent_window.h"
#include "driver/devices/open.h"
#include "driver/recorded_stream.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "programs.h"
#include "test_board.h"

namespace vtakit {
namespace {

using testing::HasSubstr;

class AnyDevice : public testing::TestWithParam<std::string> {
 protected:
  void run(const Program& program, DeviceBuffer& window) { vtakit::run(*device_, window, program); }

  std::unique_ptr<TestBoard> board_ = make_test_board(GetParam());
  std::unique_ptr<Device> device_ = board_ ? board_->open() : open_device(GetParam(), classic_config());
  std::unique_ptr<DeviceBuffer> window_ = device_->allocate(8192);
};

std::vector<std::string> all_devices() {
  std::vector<std::string> names = test_board_names();
  names.insert(names.begin(), {"sim", "rtl"});
  return names;
}

INSTANTIATE_TEST_SUITE_P(Devices, AnyDevice, testing::ValuesIn(all_devices()),
                         [](const auto& device) { return device.param; });

TEST_P(AnyDevice, AllocationsAreZeroedAndEachIsAWindowOfItsOwn) {
  const auto odd = device_->allocate(100);
  const auto other = device_->allocate(8192);
  EXPECT_EQ(std::ranges::count(other->bytes(), std::byte{0}), 8192);
  window_->bytes()[0] = std::byte{1};
  other->bytes()[0] = std::byte{2};
  run(copy_to(1), *other);
  EXPECT_EQ(other->bytes()[16], std::byte{2});
  EXPECT_EQ(window_->bytes()[16], std::byte{0});
}

TEST_P(AnyDevice, AThousandLaunchesEachSeeTheirOwnDataAndProgram) {
  for (int i = 0; i < 1000; ++i) {
    const int64_t to = 1 + i / 2 % 7;
    window_->bytes()[0] = static_cast<std::byte>(i);
    run(copy_to(to), *window_);
    ASSERT_EQ(window_->bytes()[16 * to], static_cast<std::byte>(i)) << i;
  }
}

TEST_P(AnyDevice, CountersDescribeTheLastLaunch) {
  run(copy_to(1), *window_);
  run(copy_to(2), *window_);
  EXPECT_TRUE((device_->counters() == Counters{.acc_load_bytes = 64, .out_store_bytes = 16}));
  const int64_t copying = device_->cycles().total;
  run({kFinish}, *window_);
  EXPECT_TRUE(device_->counters() == Counters{});
  EXPECT_GT(device_->cycles().total, device_->config().dram_latency);
  EXPECT_LT(device_->cycles().total, copying);
}

TEST_P(AnyDevice, ASpareTokenLastsUntilAReset) {
  const Program push{{.opcode = Opcode::kStore, .push_prev = true}, kFinish};
  const Program pop{{.opcode = Opcode::kFinish, .pop_next = true}};
  run(push, *window_);
  run(pop, *window_);
  EXPECT_GT(device_->cycles().total, 0);
  run(push, *window_);
  device_->reset();
  EXPECT_THAT(error_of([&] { run(pop, *window_); }), HasSubstr("deadlock"));
}

TEST_P(AnyDevice, AnAddressPastTheWindowIsAFaultThatTheDeviceSurvives) {
  EXPECT_THAT(error_of([&] { run(copy_to(512), *window_); }),
              testing::ContainsRegex("instruction 1 .*address out of range"));
  window_->bytes()[0] = std::byte{9};
  run(copy_to(511), *window_);
  EXPECT_EQ(window_->bytes()[16 * 511], std::byte{9});
}

TEST_P(AnyDevice, BadSizesAreRefused) {
  EXPECT_THAT(error_of([&] { device_->sync(*window_, Sync::kToHost, 8000, 193); }), HasSubstr("cannot sync"));
  EXPECT_THAT(error_of([&] { device_->allocate(-1); }), HasSubstr("-1"));
}

TEST_P(AnyDevice, MemoryThatIsUsedAgainIsZeroOnBothSides) {
  std::ranges::fill(window_->bytes(), std::byte{7});
  run(copy_to(1), *window_);
  window_.reset();
  window_ = device_->allocate(8192);
  EXPECT_EQ(std::ranges::count(window_->bytes(), std::byte{0}), 8192);
  device_->sync(*window_, Sync::kToHost, 0, 8192);
  EXPECT_EQ(std::ranges::count(window_->bytes(), std::byte{0}), 8192);
}

TEST_P(AnyDevice, EmptyBuffersAndRangesAreAllowed) {
  const auto empty = device_->allocate(0);
  EXPECT_TRUE(empty->bytes().empty());
  EXPECT_NO_THROW(device_->sync(*empty, Sync::kToDevice, 0, 0));
  EXPECT_NO_THROW(device_->sync(*window_, Sync::kToHost, 8192, 0));
}

// Bytes 16 to 31 are the device's, and their neighbours in the same cache line the host's.
TEST_P(AnyDevice, ASyncSparesWhatTheOtherSideWroteBesideIt) {
  const std::span<std::byte> bytes = window_->bytes();
  bytes[3] = std::byte{1};
  device_->sync(*window_, Sync::kToDevice, 3, 1);
  upload(*device_, *window_, copy_to(1));
  device_->launch(*window_, kProgramAddress, 3);
  device_->wait();

  bytes[33] = std::byte{2};
  device_->sync(*window_, Sync::kToDevice, 33, 1);
  bytes[15] = std::byte{3};
  device_->sync(*window_, Sync::kToHost, 16, 18);
  EXPECT_THAT((std::array{bytes[19], bytes[33], bytes[15]}),
              testing::ElementsAre(std::byte{1}, std::byte{2}, std::byte{3}));
}

TEST_P(AnyDevice, OneLaunchMustEndBeforeTheNext) {
  upload(*device_, *window_, {kFinish});
  device_->launch(*window_, kProgramAddress, 1);
  EXPECT_THAT(error_of([&] { device_->launch(*window_, kProgramAddress, 1); }), HasSubstr("busy"));
  device_->reset();
  window_->bytes()[0] = std::byte{9};
  run(copy_to(1), *window_);
  EXPECT_EQ(window_->bytes()[16], std::byte{9});
}

TEST_P(AnyDevice, AProgramOutsideTheWindowIsRefusedByWait) {
  device_->launch(*window_, 8192, 1);
  EXPECT_THAT(error_of([&] { device_->wait(); }), HasSubstr("8192"));
  EXPECT_NO_THROW(run({kFinish}, *window_));
}

TEST_P(AnyDevice, ANegativeInstructionCountIsRefusedByWait) {
  device_->launch(*window_, 0, -1);
  EXPECT_THAT(error_of([&] { device_->wait(); }), HasSubstr("-1 instructions"));
  EXPECT_NO_THROW(run({kFinish}, *window_));
}

TEST_P(AnyDevice, PassesTheSelfTestsCopiesAndProducts) {
  std::vector<std::string> steps;
  test_device(*device_,
              [&](std::string_view step, const std::string& /*finding*/) { steps.emplace_back(step); });
  EXPECT_THAT(steps, testing::ElementsAre("coherence", "GEMM"));
}

TEST_P(AnyDevice, ReplaysARecordedRandomProgram) {
  SKIP_WITHOUT_SHARED_DIR();
  const RecordedStream stream = load_recorded_stream(shared_dir() / "streams/1x16_random_0");
  Replay replay(stream, *device_);
  replay.run();
  EXPECT_TRUE(device_->counters() == stream.counters);
}

// Rows 0 and 2 of the source go to rows 0 and 2 of the target, whose row 1 stays the host's.
TEST_P(AnyDevice, ACoherentWindowNeedsNoSyncs) {
  CoherentWindow window(*device_, 1 << 16);
  const std::span source(window.allocate(48), 48);
  std::byte* const code = window.allocate(3 * 4096);
  const std::span target(window.allocate(48), 48);
  const auto rows_of = [&](Memory memory, std::span<std::byte> bytes) {
    return Transfer{memory, 0, window.address_of(bytes.data()) / 16, 2, 1, 2};
  };
  const Program program{
      {.opcode = Opcode::kLoad, .push_next = true, .transfer = rows_of(Memory::kAcc8Bit, source)},
      {.opcode = Opcode::kStore, .pop_prev = true, .transfer = rows_of(Memory::kOut, target)},
      kFinish};
  std::ranges::copy(Encoding(device_->config()).encode(program), code);
  for (const std::byte value : {std::byte{1}, std::byte{2}}) {
    std::ranges::fill(source, value);
    std::ranges::fill(target, ~value);
    window.run(window.address_of(code), 3);
    EXPECT_THAT((std::array{target[15], target[16], target[47]}), testing::ElementsAre(value, ~value, value));
  }
}

TEST(Devices, TheSimulatorReportsEachStore) {
  std::vector<int64_t> stores;
  const auto device =
      open_device("sim", {}, {.after_store = [&](int64_t index) { stores.push_back(index); }});
  const auto window = device->allocate(8192);
  std::ranges::copy(Encoding(device->config()).encode(copy_to(1)), &window->bytes()[kProgramAddress]);
  device->launch(*window, kProgramAddress, 3);
  device->wait();
  EXPECT_THAT(stores, testing::ElementsAre(1));
}

TEST(Devices, BothSimulatorsRefuseALaunchPastTheInstructionLimit) {
  constexpr int64_t kCount = (int64_t{1} << 23) + 1;
  for (const char* name : {"sim", "rtl"}) {
    const auto device = open_device(name, classic_config());
    const auto window = device->allocate(16 * kCount);
    device->launch(*window, 0, kCount);
    EXPECT_THAT(error_of([&] { device->wait(); }), HasSubstr("limit of 8,388,608")) << name;
  }
}

#ifdef __SANITIZE_ADDRESS__
TEST(Devices, TheSanitizerSeesAWritePastASimulatedWindow) {
  const auto device = open_device("sim", {});
  for (const int64_t size_bytes : {100, 4096, 1 << 21}) {
    const auto window = device->allocate(size_bytes);
    volatile std::byte* const bytes = window->bytes().data();
    bytes[size_bytes - 1] = std::byte{1};
    EXPECT_DEATH(bytes[size_bytes] = std::byte{1}, "use-after-poison");
  }
}
#endif

TEST(Devices, AnUnknownNameIsRefusedWithTheChoices) {
  EXPECT_THAT(error_of([] { open_device("abacus", {}); }), HasSubstr("sim, rtl, xrt, uio"));
  EXPECT_THAT(error_of([] { open_device("sim:vta.xclbin", {}); }), HasSubstr("takes no bitstream"));
}

}  // namespace
}  // namespace vtakit
