#include "support/process.h"

#include <csignal>

#include "support/file_descriptor.h"
#include "support/files.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

TEST(Process, KeepsBothStreamsAndTheStatus) {
  const ProcessResult result =
      run_process({"sh", "-c", "printf %s \"$0\"; echo no >&2; exit 3", "two words"});
  EXPECT_EQ(result.out, "two words");
  EXPECT_EQ(result.err, "no\n");
  EXPECT_EQ(result.status, 3);
  EXPECT_GT(result.peak_memory_bytes, 100'000);
}

TEST(Process, PassesMoreThanAPipeHolds) {
  std::string input(1 << 20, '\0');
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<char>(i % 251);
  EXPECT_TRUE(run_process({"cat"}, std::as_bytes(std::span(input))).out == input);
}

TEST(Process, TellsASignalFromTheSameExitStatus) {
  const ProcessResult killed = run_process({"sh", "-c", "kill -KILL $$"});
  const ProcessResult exited = run_process({"sh", "-c", "exit 137"});
  EXPECT_EQ(killed.status, 128 + SIGKILL);
  EXPECT_EQ(exited.status, 128 + SIGKILL);
  EXPECT_TRUE(killed.signalled);
  EXPECT_FALSE(exited.signalled);
}

TEST(Process, AProgramThatIsNotThereIsNamed) {
  EXPECT_EQ(error_of([] { run_process({"no-such-program"}); }),
            "cannot start no-such-program: No such file or directory");
}

TEST(Process, RunsInItsFolderUntilItsInputEnds) {
  const ScratchDir scratch;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const FileDescriptor reader(ends[0]);
  FileDescriptor writer(ends[1]);
  Process child({"sh", "-c", "cat; echo done > note"}, {.input = reader.get(), .folder = scratch.path()});
  EXPECT_FALSE(child.has_ended());
  writer = {};
  EXPECT_EQ(child.wait().status, 0);
  EXPECT_TRUE(child.has_ended());
  EXPECT_EQ(read_text_file(scratch / "note"), "done\n");
}

}  // namespace
}  // namespace vtakit
