// Addresses and messages. tests/python/test_ssh.py runs modules through a real sshd.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "runtime/remote/address.h"
#include "runtime/remote/messages.h"
#include "runtime/remote/ssh.h"
#include "support/process.h"
#include "tests/testing/fixtures.h"

namespace vtakit::remote {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Address, AllButTheHostIsOptional) {
  EXPECT_EQ(parse_address("ssh://pynq"), (Address{.destination = "pynq"}));
  EXPECT_EQ(parse_address("ssh://pynq/"), (Address{.destination = "pynq"}));
  EXPECT_EQ(parse_address("ssh://me@work@10.0.0.2:2222/tmp/a b?via=sudo -n&device=uio:/a=b%26c.dtbo"),
            (Address{"me@work@10.0.0.2", 2222, "/tmp/a b", "uio:/a=b&c.dtbo", "sudo -n"}));
  EXPECT_EQ(parse_address("ssh://root@[fe80::1%usb0]:22"), (Address{"root@fe80::1%usb0", 22}));
  EXPECT_EQ(parse_address("ssh://[::1]").destination, "::1");
  EXPECT_EQ(parse_address("ssh://pynq/~/-x").folder, "./-x");
}

TEST(Address, ASlipIsNamed) {
  for (const auto& [url, complaint] : {std::pair{"ssh://", "'' is no host's name"},
                                       {"ssh://@pynq", "'' is no user's name"},
                                       {"ssh://-F", "'-F' is no host's name"},
                                       {"ssh://-F@pynq", "'-F' is no user's name"},
                                       {"ssh://a;b", "'a;b' is no host's name"},
                                       {"ssh://[::1", "'[::1' is no host's name"},
                                       {"ssh://pynq:65536", "from 1 to 65535, not '65536'"},
                                       {"ssh://pynq:/tmp", "from 1 to 65535, not ''"},
                                       {"ssh://pynq/100%", "write a % as %25"},
                                       {"ssh://pynq/%00", "'%00' is no escape"},
                                       {"ssh://pynq?devise=sim", "device and via, not 'devise'"},
                                       {"ssh://pynq?device", "device needs a value"}}) {
    EXPECT_THAT(error_of([text = url] { parse_address(text); }), AllOf(HasSubstr(url), HasSubstr(complaint)));
  }
}

TEST(Address, APasswordIsRefusedAndNotRepeated) {
  for (const char* url : {"ssh://root:secret@pynq", "ssh://root:a/secret@pynq", "ssh://root:?secret@pynq"}) {
    EXPECT_THAT(error_of([&] { parse_address(url); }),
                AllOf(HasSubstr("no password"), Not(HasSubstr("secret"))));
  }
  EXPECT_EQ(parse_address("ssh://pynq:22/a@b").folder, "/a@b");
}

TEST(ShellWord, GivesBackEveryByteThroughTwoShells) {
  std::string text = "''";
  for (int byte = 1; byte < 256; ++byte) text += static_cast<char>(byte);
  EXPECT_EQ(run_process({"sh", "-c", "sh -c " + shell_word("printf %s " + shell_word(text))}).out, text);
}

Reply sample_reply() {
  return {.outputs = {Tensor::of<int8_t>({2, 1}, {-1, 2}), Tensor(DType::kBfloat16, {}),
                      Tensor(DType::kInt64, {3, 0})},
          .seconds = 0.25,
          .cycles = int64_t{1} << 40,
          .counters = {1, 2, 3, 4, 5, 6, 7}};
}

TEST(Reply, KeepsTypesShapesAndFigures) {
  const Reply reply = parse_reply(serialize_reply(sample_reply()));
  ASSERT_EQ(reply.outputs.size(), 3);
  EXPECT_EQ(reply.outputs[0].as_int(0), -1);
  EXPECT_EQ(reply.outputs[1].dtype(), DType::kBfloat16);
  EXPECT_EQ(reply.outputs[1].shape(), Shape{});
  EXPECT_EQ(reply.outputs[2].shape(), (Shape{3, 0}));
  EXPECT_EQ(reply.seconds, 0.25);
  EXPECT_EQ(reply.cycles, int64_t{1} << 40);
  EXPECT_EQ(reply.counters, (Counters{1, 2, 3, 4, 5, 6, 7}));
}

TEST(Reply, IsRefusedWhereverItIsCut) {
  const Bytes whole = serialize_reply(sample_reply());
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(error_of([&] { parse_reply(std::span(whole).first(size)); }), HasSubstr("message")) << size;
  }
}

}  // namespace
}  // namespace vtakit::remote
