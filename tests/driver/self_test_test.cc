// The self-test's own programs, and the commands that run it. board_test.cc has the faults of a board.
#include "driver/self_test.h"

#include "driver/devices/open.h"
#include "programs.h"
#include "simulator/random/random_program.h"
#include "test_board.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void ignore(std::string_view /*step*/, const std::string& /*finding*/) {}

TEST(SelfTest, ItsProgramsAreFreeOfRacesOnAnyConfig) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Config config = random_config(seed);
    EXPECT_EQ(error_of([&] { test_device(*open_device("sim", config, {.verify = true}), ignore); }),
              "no error")
        << summarize(config);
  }
}

// A test double: the simulator, but the high byte of a sum comes out wrong, as from a path that misses
// timing.
TEST(SelfTest, NamesAWrongSum) {
  class Marginal : public Device {
   public:
    const Config& config() const override { return sim_->config(); }
    std::unique_ptr<DeviceBuffer> allocate(int64_t size_bytes) override { return sim_->allocate(size_bytes); }
    void sync(DeviceBuffer& buffer, Sync direction, int64_t offset_bytes, int64_t /*size_bytes*/) override {
      const Counters last = counters();
      if (direction == Sync::kToHost && last.gemm_steps > 0)
        buffer.bytes()[offset_bytes + last.out_store_bytes - 1] ^= std::byte{1};
    }
    void launch(DeviceBuffer& window, int64_t address, int64_t count) override {
      sim_->launch(window, address, count);
    }
    void wait() override { sim_->wait(); }
    void reset() override { sim_->reset(); }
    Counters counters() override { return sim_->counters(); }
    Cycles cycles() override { return sim_->cycles(); }

   private:
    std::unique_ptr<Device> sim_ = open_device("sim", classic_config());
  } device;
  EXPECT_THAT(error_of([&] { test_device(device, ignore); }),
              AllOf(HasSubstr("at 'GEMM': sum 255 is"), HasSubstr("met timing")));
}

TEST(SelfTest, FindsWhichOfSeveralConfigsABoardHolds) {
  const auto board = make_test_board("uio_coherent");
  const std::vector<KnownConfig> configs{{"new", extended_config()}, {"old", classic_config()}};
  board->clock_mhz = 200;
  std::map<std::string, std::string> findings;
  test_board(
      [&] { return board->open_platform(); }, configs,
      [&](std::string_view step, const std::string& finding) { findings[std::string(step)] = finding; });
  EXPECT_THAT(findings["config"], testing::StartsWith("old (1x16x16"));
  EXPECT_THAT(findings["clock"], HasSubstr("MHz; name the config"));
  EXPECT_EQ(findings["memory"], "1 MiB at bus address 0x9e000000, from u-dma-buf, coherent");
}

TEST(SelfTest, NeedsAConfig) {
  EXPECT_THAT(error_of([] { self_test("sim", {}, ignore); }), HasSubstr("needs a config"));
}

TEST(SelfTest, BothProgramsRunIt) {
  for (const ProcessResult& result :
       {run_built({"vtakit", "board", "selftest", "--device", "rtl", "--config", "classic"}),
        run_built({"vtakit-run", "--selftest", "classic", "--device", "rtl"})}) {
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, AllOf(HasSubstr("ok  interrupt  arrives"), HasSubstr("rtl passed.")));
  }
  EXPECT_THAT(run_built({"vtakit", "board", "selftest"}).out, HasSubstr("It is a simulator"));
  EXPECT_EQ(run_built({"vtakit", "board", "selftest", "--device", "cpu"}).status, 2);
}

TEST(Commands, EachHandsABoardsNameToItsDriver) {
  SKIP_WITHOUT_SHARED_DIR();
  const ScratchDir scratch;
  const std::string module = compile_example(scratch / "model.vta");
  const std::string images = source_dir() / "examples/fashion_mnist/images.npy";
  const std::string overlay = scratch / "a: b.dtbo";
  for (std::vector<std::string> words :
       std::vector<std::vector<std::string>>{{"vtakit", "run", module, "--input", images},
                                             {"vtakit", "replay", shared_dir() / "streams/1x16_dense"},
                                             {"vtakit", "board", "selftest"},
                                             {"vtakit-run", module, "--input", images},
                                             {"vtakit-run", "--selftest", module}}) {
    words.insert(words.end(), {"--device", "uio:" + overlay});
    const ProcessResult result = run_built(words);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("cannot read " + overlay));
  }
}

TEST(Commands, NoProgramOrLibraryNeedsXrtToStart) {
  for (const char* file : {"bin/vtakit", "bin/vtakit-run", "lib/libvtakit.so", "lib/libvta_driver.so"}) {
    const std::string libraries = run_process({"ldd", binary_dir() / file}).out;
    EXPECT_THAT(libraries, AllOf(HasSubstr("libc.so"), testing::Not(HasSubstr("libxrt")))) << file;
  }
}

}  // namespace
}  // namespace vtakit
