// The `litex` driver's dealings with the bridge, on a test double for that.
#include <algorithm>
#include <random>

#include "driver/devices/open.h"
#include "fake_bridge.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Litex, ASyncOfAnyRangeMovesThoseBytesAlone) {
  FakeBridge bridge;
  const auto device = bridge.open();
  const auto buffer = device->allocate(50'001);
  const std::span<std::byte> bytes = buffer->bytes();
  Bytes on_board(bytes.size());
  std::minstd_rand random;
  for (int round = 0; round < 16; ++round) {
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() >> 8); });
    const auto size = static_cast<int64_t>(1 + random() % (round % 2 == 0 ? 8 : bytes.size()));
    const auto offset = static_cast<int64_t>(random() % (bytes.size() - size + 1));
    device->sync(*buffer, Sync::kToDevice, offset, size);
    std::copy_n(&bytes[offset], size, &on_board[offset]);
    device->sync(*buffer, Sync::kToHost, 0, std::ssize(bytes));
    ASSERT_TRUE(std::ranges::equal(bytes, on_board)) << size << " bytes at " << offset;
  }
}

TEST(Litex, TheSelfTestNamesDramThatWasNotStarted) {
  FakeBridge bridge;
  bridge.started_dram_bytes = 0;
  EXPECT_THAT(bridge.self_test_error(), AllOf(HasSubstr("at 'memory'"), HasSubstr("run 'make serve' again")));
}

TEST(Litex, AnotherServerAndABridgeThatGoesAreNamed) {
  FakeBridge other;
  other.greeting = "220 ready";
  EXPECT_THAT(other.self_test_error(), HasSubstr("is not LiteX's bridge"));
  FakeBridge leaving;
  leaving.packets_until_hang_up = 30;
  EXPECT_THAT(leaving.self_test_error(), HasSubstr("lost the bridge at 127.0.0.1:"));
}

TEST(Litex, ItsNameTakesAPortAndNoHost) {
  for (const char* name : {"litex:example:1234", "litex:0", "litex:65536", "litex:12 34"}) {
    EXPECT_THAT(error_of([&] { open_device(name, classic_config()); }),
                HasSubstr("is no port from 1 to 65535"));
  }
}

}  // namespace
}  // namespace vtakit
