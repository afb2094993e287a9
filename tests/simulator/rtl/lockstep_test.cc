// The RTL against the behavioural and timing models, on random programs and recorded streams.
// VTAKIT_CAMPAIGN=N runs N programs on each of ten configs, and the streams of every config.
#include "driver/devices/open.h"
#include "driver/recorded_stream.h"
#include "first_difference.h"
#include "simulator/random/random_program.h"

namespace vtakit {
namespace {

constexpr std::array kLockstepLatencies{32, 1, 5, 100, 2, 17, 61};

std::vector<std::string> config_names() {
  if (campaign_size() == 0) return {"tiny", "wide_bus", "modern"};
  return {"tiny",         "wide_bus", "modern", "extended", "classic",
          "deep_buffers", "batch_4",  "flat",   "tall",     "cramped"};
}

void assert_lockstep(const Config& config, uint64_t seed, int stall_percent) {
  const DeviceMaker make_sim = [&] { return open_device("sim", config); };
  const DeviceMaker make_rtl = [&] {
    return open_device("rtl", config, {.bus_stall_percent = stall_percent, .bus_stall_seed = seed});
  };

  const RandomProgram program = random_program(config, seed);
  Rig sim(make_sim(), program.window);
  Rig rtl(make_rtl(), program.window);
  sim.run(program.program_address, std::ssize(program.instructions));
  const std::string error =
      error_of([&] { rtl.run(program.program_address, std::ssize(program.instructions)); });

  ASSERT_EQ(error != "no error" ? error : dram_difference(rtl, sim), "")
      << first_difference(config, program.window, program.instructions, make_rtl, make_sim);
  ASSERT_EQ(rtl.device().counters(), sim.device().counters());
  if (stall_percent == 0) {
    ASSERT_EQ(rtl.device().cycles(), sim.device().cycles());
  }
}

class Lockstep : public testing::TestWithParam<std::string> {};

TEST_P(Lockstep, RandomProgramsAgree) {
  constexpr std::array kStallPercents{0, 20, 70};
  Config config = test_config(GetParam());

  for (uint64_t seed = 0; seed < (campaign_size() > 0 ? campaign_size() : 42); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    config.dram_latency = kLockstepLatencies[seed % kLockstepLatencies.size()];
    ASSERT_NO_FATAL_FAILURE(assert_lockstep(config, seed, kStallPercents[seed % kStallPercents.size()]));
  }
}

TEST_P(Lockstep, RandomProgramsAgreeOnEveryMemory) {
  constexpr std::array kKinds{DramKind::kDdr3, DramKind::kDdr4, DramKind::kIdeal};
  constexpr std::array kContentions{0, 35};
  constexpr std::array kClocksMhz{100, 1, 333, 50, 1500};
  Config config = test_config(GetParam());

  for (uint64_t seed = 0; seed < (campaign_size() > 0 ? campaign_size() : 18); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    config.dram = kKinds[seed % kKinds.size()];
    config.dram_contention = config.dram == DramKind::kIdeal ? 60 : kContentions[seed % kContentions.size()];
    config.clock_mhz = kClocksMhz[seed % kClocksMhz.size()];
    config.dram_latency = kLockstepLatencies[seed % kLockstepLatencies.size()];
    ASSERT_NO_FATAL_FAILURE(assert_lockstep(config, seed, 0));
  }
}

INSTANTIATE_TEST_SUITE_P(Configs, Lockstep, testing::ValuesIn(config_names()),
                         [](const auto& info) { return info.param; });

TEST(BenchDram, ALaunchTakesTheSameCyclesWhateverCameBefore) {
  Config config = test_config("tiny");
  config.dram = DramKind::kDdr3;
  const std::vector<Instruction> program = in_order({load({Memory::kAcc, 0, 0, 1, 200}), store(0, 0, 200)});
  Rig rig(open_device("rtl", config), noise(4096, 1));
  rig.run(program);
  const Cycles first = rig.device().cycles();
  rig.run(program);
  EXPECT_EQ(rig.device().cycles(), first);
}

// A test double: the behavioural model, but it ignores the left border of an INP load.
class BorderlessDevice : public Device {
 public:
  explicit BorderlessDevice(const Config& config) : sim_(open_device("sim", config)) {}

  void launch(DeviceBuffer& window, int64_t address, int64_t count) override {
    const Encoding encoding(config());
    const std::span<std::byte> encoded =
        window.bytes().subspan(address, count * encoding.instruction_bytes());
    std::vector<Instruction> program = encoding.decode_program(encoded);
    for (Instruction& instruction : program) {
      if (instruction.transfer.memory == Memory::kInp) instruction.transfer.x_pad_before = 0;
    }
    std::ranges::copy(encoding.encode(program), encoded.begin());
    sim_->launch(window, address, count);
  }

  const Config& config() const override { return sim_->config(); }
  std::unique_ptr<DeviceBuffer> allocate(int64_t size_bytes) override { return sim_->allocate(size_bytes); }
  void sync(DeviceBuffer& /*buffer*/, Sync /*direction*/, int64_t /*offset*/, int64_t /*size*/) override {}
  void wait() override { sim_->wait(); }
  void reset() override { sim_->reset(); }
  Counters counters() override { return sim_->counters(); }
  Cycles cycles() override { return sim_->cycles(); }

 private:
  std::unique_ptr<Device> sim_;
};

TEST(FirstDifference, NamesTheLoadAndNotTheStoreThatShowsIt) {
  const Config config = test_config("tiny");
  const std::vector<Instruction> program =
      in_order({load({Memory::kInp, 0, 0, 1, 9}), load({Memory::kAcc, 0, 0, 1, 2}),
                load({Memory::kInp, 2, 20, 1, 3, 0, 0, 0, 2}), store(0, 0, 2)});
  const DeviceMaker right = [&] { return open_device("sim", config); };
  const DeviceMaker wrong = [&] { return std::make_unique<BorderlessDevice>(config); };
  EXPECT_THAT(first_difference(config, noise(256, 1), program, wrong, right),
              testing::StartsWith("the first to differ is instruction 2 (LOAD INP"));
  EXPECT_EQ(first_difference(config, noise(256, 1), program, right, right), "");
}

// Replay itself compares DRAM with the recording.
int64_t replay_on_rtl(const std::filesystem::path& folder) {
  SCOPED_TRACE(folder);
  const RecordedStream stream = load_recorded_stream(folder);
  const auto rtl = open_device("rtl", stream.config);
  const auto sim = open_device("sim", stream.config);
  Replay on_rtl(stream, *rtl);
  Replay on_sim(stream, *sim);
  on_rtl.run();
  on_sim.run();
  EXPECT_EQ(rtl->counters(), stream.counters.value());
  EXPECT_EQ(rtl->cycles(), sim->cycles());
  return rtl->cycles().total;
}

TEST(RecordedStreams, GiveTheRecordedBytesInThePredictedCycles) {
  SKIP_WITHOUT_SHARED_DIR();
  int replayed = 0;
  for (const auto& entry : std::filesystem::directory_iterator(shared_dir() / "streams")) {
    const std::string name = entry.path().filename();
    if (campaign_size() == 0 && (!name.starts_with("1x16_") || name.starts_with("1x16_resnet18"))) continue;
    replay_on_rtl(entry.path());
    ++replayed;
  }
  EXPECT_GE(replayed, 20);
}

TEST(RecordedStreams, ResNet18TakesFewerCyclesThanTheOriginal) {
  SKIP_WITHOUT_SHARED_DIR();
  int64_t cycles = 0;
  for (int layer = 2; layer <= 11; ++layer) {
    const int repeats = layer == 2 ? 4 : layer % 3 == 2 ? 3 : 1;
    cycles += repeats * replay_on_rtl(shared_dir() / "streams" / ("1x16_resnet18_c" + std::to_string(layer)));
  }
  EXPECT_GE(cycles, 1'695'547'392 / 256);
  EXPECT_LE(cycles, 7'600'000);
}

}  // namespace
}  // namespace vtakit
