#include "support/staged_files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdarg>
#include <thread>

#include "support/error.h"
#include "support/files.h"
#include "tests/testing/fixtures.h"

// A test double of a file system without unnamed files, such as NFS. The linker sends open() here.
// NOLINTBEGIN
static bool has_unnamed_files = true;
extern "C" int __real_open(const char* path, int flags, ...);
extern "C" int __wrap_open(const char* path, int flags, ...) {
  if (has_unnamed_files || (flags & O_TMPFILE) != O_TMPFILE) return __real_open(path, flags, 0666);
  errno = EOPNOTSUPP;
  return -1;
}
// NOLINTEND

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Limit {
 public:
  Limit(int resource, rlim_t most) : resource_(resource) {
    getrlimit(resource, &old_);
    const rlimit lower{most, old_.rlim_max};
    setrlimit(resource, &lower);
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { setrlimit(resource_, &old_); }

 private:
  int resource_;
  rlimit old_{};
};

// The parameter says whether the file system has unnamed files.
class Writing : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { has_unnamed_files = GetParam(); }
  void TearDown() override { has_unnamed_files = true; }

  int64_t files() const { return std::distance(fs::directory_iterator(dir_.path()), {}); }

  // The second file passes the limit on sizes, which raises SIGXFSZ in the middle of its write.
  void replace_both_past_a_limit() const {
    const Limit no_core(RLIMIT_CORE, 0);
    const Limit limit(RLIMIT_FSIZE, 1000);
    StagedFiles staged;
    staged.add(dir_ / "a", "new");
    staged.add(dir_ / "b", std::string(2000, 'x'));
    staged.commit();
  }

  ScratchDir dir_;
};

INSTANTIATE_TEST_SUITE_P(UnnamedFiles, Writing, testing::Bool());

TEST_P(Writing, AFailureLeavesAllTheOldFilesAndNothingElse) {
  for (const char* name : {"a", "b"}) write_file(dir_ / name, "old");
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  EXPECT_THAT(error_of([&] { replace_both_past_a_limit(); }), HasSubstr("/b: File too large"));
  std::signal(SIGXFSZ, handler);
  for (const char* name : {"a", "b"}) EXPECT_EQ(read_text_file(dir_ / name), "old");
  EXPECT_EQ(files(), 2);
}

TEST_P(Writing, AKillLeavesTheOldFilesAndOnlyNamedTemporaryFiles) {
  for (const char* name : {"a", "b"}) write_file(dir_ / name, "old");
  EXPECT_EXIT(replace_both_past_a_limit(), testing::KilledBySignal(SIGXFSZ), "");
  for (const char* name : {"a", "b"}) EXPECT_EQ(read_text_file(dir_ / name), "old");
  EXPECT_EQ(files(), GetParam() ? 2 : 4);
}

TEST_P(Writing, AReplacedFileKeepsItsPermissionsAndLinksToIt) {
  fs::create_symlink("target", dir_ / "link");
  write_file(dir_ / "link", "old");
  fs::permissions(dir_ / "target", fs::perms{0750});
  write_file(dir_ / "link", "new");
  EXPECT_TRUE(fs::is_symlink(dir_ / "link"));
  EXPECT_EQ(read_text_file(dir_ / "target"), "new");
  EXPECT_EQ(fs::status(dir_ / "target").permissions(), fs::perms{0750});
}

TEST_P(Writing, ASetMayHoldMoreFilesThanCanBeOpen) {
  const Limit limit(RLIMIT_NOFILE, 160);
  StagedFiles staged;
  for (int i = 0; i < 170; ++i) staged.add(dir_ / std::to_string(i), "");
  EXPECT_FALSE(fs::exists(dir_ / "0"));
  staged.commit();
  EXPECT_TRUE(fs::exists(dir_ / "169"));
  EXPECT_EQ(files(), 170);
}

TEST_P(Writing, RivalWritersLeaveOneWholeFile) {
  const auto write_and_read = [&](char letter) {
    for (int round = 0; round < 20; ++round) {
      write_file(dir_ / "a", std::string(50'000, letter));
      const std::string text = read_text_file(dir_ / "a");
      EXPECT_EQ(std::ranges::count(text, text[0]), 50'000);
    }
  };
  std::thread rival(write_and_read, 'x');
  write_and_read('y');
  rival.join();
  EXPECT_EQ(files(), 1);
}

}  // namespace
}  // namespace vtakit
