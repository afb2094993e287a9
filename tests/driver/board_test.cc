// What the `uio`, `xrt` and `litex` drivers all promise of a board, and what its self-test finds. On test
// doubles.
#include <algorithm>
#include <utility>

#include "driver/devices/open.h"
#include "programs.h"
#include "runtime/exec/session.h"
#include "runtime/module/module_file.h"
#include "support/formats/npy.h"
#include "test_board.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class AnyBoard : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<TestBoard> board_ = make_test_board(GetParam());
};

// Those on which data moves only by a call into Linux or XRT.
class SyncingBoard : public AnyBoard {};

// Those on which the host's bytes are not the device's.
class SeparateBoard : public AnyBoard {};

auto boards_except(const std::vector<std::string>& others) {
  std::vector<std::string> names = test_board_names();
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(others, name) > 0; });
  return testing::ValuesIn(names);
}

const auto kName = [](const auto& board) { return board.param; };
INSTANTIATE_TEST_SUITE_P(Boards, AnyBoard, boards_except({}), kName);
INSTANTIATE_TEST_SUITE_P(Boards, SeparateBoard, boards_except({"uio_coherent"}), kName);
INSTANTIATE_TEST_SUITE_P(Boards, SyncingBoard,
                         boards_except({"uio_coherent", "uio_reserved", "uio_zocl", "litex"}), kName);

TEST_P(AnyBoard, PassesEveryStepOfTheSelfTest) {
  EXPECT_EQ(board_->self_test_error(), "no error");
  EXPECT_THAT(board_->steps_passed, testing::ElementsAre("access", "identity", "config", "reset", "memory",
                                                         "DMA", "interrupt", "coherence", "GEMM", "clock"));
}

TEST_P(AnyBoard, TheSelfTestNamesAClockThatIsNotTheConfigs) {
  board_->clock_mhz = 142.9;
  EXPECT_THAT(board_->self_test_error(),
              testing::ContainsRegex("at 'clock': it runs at 14[23].. MHz, above the config's 100"));
  board_->clock_mhz = 50;
  EXPECT_THAT(board_->self_test_error(),
              AllOf(HasSubstr("below the config's 100"), HasSubstr("CLOCK_MHZ to 50")));
  board_->clock_mhz = 1000.0 / 6;
  EXPECT_EQ(board_->self_test_error({.clock_mhz = 166}), "no error");
}

TEST_P(AnyBoard, AWrongIdOrConfigIsRefusedBeforeAnyTransfer) {
  EXPECT_THAT(error_of([&] { open_platform_device(modern_config(), board_->open_platform()); }),
              AllOf(HasSubstr("built for another config"), HasSubstr("compile for the preset classic")));
  EXPECT_THAT(
      board_->self_test_error(extended_config()),
      AllOf(HasSubstr("at 'config'"), HasSubstr(fmt::format("{:08x}", fingerprint(classic_config())))));

  board_->forged_registers[Register::kId] = 0xDEAD0000;
  EXPECT_THAT(error_of([&] { board_->open(); }), HasSubstr("ID is 0xdead0000"));
  EXPECT_THAT(board_->self_test_error(), AllOf(HasSubstr("at 'identity'"), HasSubstr("load a bitstream")));
  EXPECT_EQ(board_->uploaded_bytes, 0);
}

TEST_P(AnyBoard, ASecondUserIsRefusedUntilTheFirstHasGone) {
  auto first = board_->open();
  EXPECT_TRUE(first->is_exclusive());
  EXPECT_THAT(error_of([&] { board_->open(); }), HasSubstr("in use by another process"));
  first.reset();
  EXPECT_NO_THROW(board_->open());
}

TEST_P(AnyBoard, ATimeOutGivesTheModulesStateAndASoftResetRecovers) {
  const auto device = board_->open();
  const auto window = device->allocate(8192);
  // DRAM stalls until the driver gives up.
  board_->bench.dram().set_stalls({100});
  board_->on_reset = [&] { board_->bench.dram().set_stalls({}); };
  EXPECT_THAT(error_of([&] { run(*device, *window, copy_to(1)); }),
              AllOf(HasSubstr("timed out, with no progress"), HasSubstr("compute has no instruction")));
  window->bytes()[0] = std::byte{9};
  run(*device, *window, copy_to(1));
  EXPECT_EQ(window->bytes()[16], std::byte{9});
}

TEST_P(AnyBoard, TheSelfTestNamesAPortThatNeverAnswers) {
  board_->bench.dram().set_stalls({100});
  EXPECT_THAT(board_->self_test_error(), AllOf(HasSubstr("at 'DMA'"), HasSubstr("DRAM does not answer")));
  EXPECT_THAT(board_->self_test_error(), AllOf(HasSubstr("at 'reset'"), HasSubstr("reload its bitstream")));
}

TEST_P(AnyBoard, ADeviceThatLeavesTheBusIsNamed) {
  const auto device = board_->open();
  const auto window = device->allocate(8192);
  board_->forged_registers[Register::kStatus] = 0xFFFF'FFFF;
  EXPECT_THAT(error_of([&] { run(*device, *window, {kFinish}); }), HasSubstr("no longer answers"));
}

TEST_P(AnyBoard, RunningOutOfMemoryGivesTheSizesAndLosesNothing) {
  const auto device = board_->open();
  const int64_t all_bytes = device->memory_bytes().value();
  EXPECT_THAT(error_of([&] { device->allocate(all_bytes + 1); }),
              testing::ContainsRegex("cannot allocate .* of DMA memory: .* has [0-9]+ MiB"));
  EXPECT_EQ(std::ssize(device->allocate(all_bytes)->bytes()), all_bytes);
}

TEST_P(SeparateBoard, AMissingSyncShows) {
  const auto device = board_->open();
  const auto window = device->allocate(8192);
  const auto copy = [&](std::byte value, bool syncs_input, bool syncs_output) {
    window->bytes()[0] = value;
    if (syncs_input) device->sync(*window, Sync::kToDevice, 0, 16);
    device->launch(*window, kProgramAddress, 3);
    device->wait();
    if (syncs_output) device->sync(*window, Sync::kToHost, 16, 16);
    return window->bytes()[16];
  };
  upload(*device, *window, copy_to(1));
  EXPECT_EQ(copy(std::byte{1}, true, true), std::byte{1});
  EXPECT_EQ(copy(std::byte{2}, false, true), std::byte{1});
  EXPECT_EQ(copy(std::byte{3}, true, false), std::byte{1});
  EXPECT_EQ(copy(std::byte{4}, true, true), std::byte{4});
}

TEST_P(SyncingBoard, TheSelfTestNamesALostFlushAndALostInvalidation) {
  board_->loses_uploads = true;
  EXPECT_THAT(board_->self_test_error(),
              AllOf(HasSubstr("accelerator did not read the instruction"), HasSubstr("a cache is stale")));
  board_->loses_uploads = false;
  board_->loses_downloads = true;
  EXPECT_THAT(
      board_->self_test_error(),
      AllOf(HasSubstr("at 'coherence'"), HasSubstr("host did not read back"), HasSubstr("a cache is stale")));
}

TEST_P(SyncingBoard, TheSelfTestNamesAProgramThatIsStaleButSound) {
  const KnownConfig config{"classic", classic_config()};
  const auto stop_flushing = [&](std::string_view step, const std::string& /*finding*/) {
    board_->loses_uploads = step == "interrupt";
  };
  EXPECT_THAT(
      error_of([&] { test_board([&] { return board_->open_platform(); }, {&config, 1}, stop_flushing); }),
      HasSubstr("at 'coherence': the accelerator ran an earlier program"));
}

TEST_P(SyncingBoard, AModelGivesTheSimulatorsBytesOnManyThreadsAndItsWeightsGoOnce) {
  const runtime::Module module = runtime::read_module(compile_example(board_->scratch / "model.vta"));
  Tensor images(DType::kUint8, {3, 1, 28, 28});
  const Tensor all_images = read_npy(source_dir() / "examples/fashion_mnist/images.npy");
  std::ranges::copy(all_images.bytes().first(images.count()), images.bytes().begin());

  runtime::Session sim(module, {.open_device = [] { return open_device("sim", classic_config()); }});
  runtime::Session board(module, {.threads = 3, .open_device = [&] { return board_->open(); }});
  const int64_t weight_bytes = std::ssize(module.accelerator.image);
  EXPECT_GE(std::exchange(board_->uploaded_bytes, 0), weight_bytes);
  EXPECT_TRUE(std::ranges::equal(board.run({&images, 1})[0].bytes(), sim.run({&images, 1})[0].bytes()));
  EXPECT_LT(board_->uploaded_bytes, weight_bytes);
}

}  // namespace
}  // namespace vtakit
