#include "runtime/exec/session.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "modules.h"
#include "tests/testing/fixtures.h"

namespace vtakit::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct DeviceLog {
  std::atomic<int> allocations = 0;
  std::atomic<int> image_uploads = 0;
  std::atomic<int> launches = 0;
};

// A test double for accelerator_module(): it adds the image's first byte to the input. Like a board whose
// caches are not coherent, it sees only what sync() carries over.
class AddingDevice : public Device {
 public:
  AddingDevice(const Config& config, DeviceLog& log) : config_(config), log_(log) {}

  const Config& config() const override { return config_; }

  std::unique_ptr<DeviceBuffer> allocate(int64_t size_bytes) override {
    ++log_.allocations;
    memory_.resize(size_bytes);
    return std::make_unique<HostView>(size_bytes);
  }

  void sync(DeviceBuffer& buffer, Sync direction, int64_t offset_bytes, int64_t size_bytes) override {
    std::byte* host = buffer.bytes().data() + offset_bytes;
    if (direction == Sync::kToHost) std::memcpy(host, &memory_[offset_bytes], size_bytes);
    if (direction == Sync::kToDevice) std::memcpy(&memory_[offset_bytes], host, size_bytes);
    if (direction == Sync::kToDevice && offset_bytes == 0) ++log_.image_uploads;
  }

  void launch(DeviceBuffer& /*window*/, int64_t /*program_address*/, int64_t /*instruction_count*/) override {
    ++log_.launches;
    for (int i = 0; i < 4 * config_.batch(); ++i) memory_[128 + i] = memory_[64 + i] + memory_[0];
  }

  void wait() override {}
  void reset() override {}
  Counters counters() override { return {}; }
  Cycles cycles() override { return {}; }

 private:
  struct HostView : DeviceBuffer {
    explicit HostView(int64_t size_bytes) : content(size_bytes) {}
    std::span<std::byte> bytes() override { return content; }
    Bytes content;
  };

  Config config_;
  DeviceLog& log_;
  std::vector<uint8_t> memory_;
};

SessionOptions on_adding_device(const Config& config, DeviceLog& log, int threads = 1) {
  return {.threads = threads,
          .open_device = [config, &log] { return std::make_unique<AddingDevice>(config, log); }};
}

Config with_batch(int log_batch) {
  Config config;
  config.log_batch = log_batch;
  return config;
}

std::vector<Tensor> counting_samples(int64_t samples) {
  Tensor tensor(DType::kUint8, {samples, 4});
  std::iota(tensor.values<uint8_t>().begin(), tensor.values<uint8_t>().end(), 0);
  return {tensor};
}

TEST(Session, LoadsAndRunsCodeOnAnyNumberOfThreads) {
  const Module module = host_module();
  for (const int threads : {1, 3, 8}) {
    Session session(module, {.threads = threads});
    for (const int64_t samples : {1, 7}) {
      Tensor x(DType::kFloat32, {samples, 4});
      std::iota(x.values<float>().begin(), x.values<float>().end(), -20);
      const Tensor y = session.run(std::vector{x}).at(0);
      ASSERT_EQ(y.shape(), x.shape());
      for (int i = 0; i < y.count(); ++i)
        EXPECT_FLOAT_EQ(y.values<float>()[i], std::exp(i - 20) + i % 4 + 0.5);
    }
  }
}

TEST(Session, AKernelsFailureNamesItsLayerAndTheSessionGoesOn) {
  const Module module = host_module();
  Session session(module, {.threads = 2});
  Tensor x(DType::kFloat32, {9, 4});
  x.values<float>()[20] = 101;
  EXPECT_EQ(error_of([&] { session.run(std::vector{x}); }), "exp: x is too large");
  x.values<float>()[20] = 0;
  EXPECT_EQ(session.run(std::vector{x}).at(0).values<float>()[20], 1.5F);
}

TEST(Session, AnyByteButZeroIsATrueCondition) {
  const auto giving = [](int64_t constant) {
    return Function{.slots = {{"value", DType::kUint8, {1}, Storage::kConstant, constant}}, .outputs = {0}};
  };
  const Function choosing{.slots = {{"x", DType::kBool, {}}, {"y", DType::kUint8, {1}, Storage::kArena, 0}},
                          .inputs = {0},
                          .outputs = {1},
                          .steps = {{Action::kIf, "if", 1, {0}, {1}}},
                          .arena_bytes = 64};
  const Module module{.inputs = {{"x", DType::kBool, {}}},
                      .outputs = {{"y", DType::kUint8, {1}}},
                      .functions = {choosing, giving(0), giving(1)},
                      .constants = {Tensor::of<uint8_t>({1}, {10}), Tensor::of<uint8_t>({1}, {20})},
                      .code = host_module().code};
  Tensor conditions(DType::kBool, {4});
  std::ranges::copy(std::array{std::byte{0}, std::byte{1}, std::byte{2}, std::byte{255}},
                    conditions.bytes().begin());
  const Tensor y = Session(module, {}).run(std::vector{conditions}).at(0);
  EXPECT_THAT(y.values<uint8_t>(), ElementsAre(20, 10, 10, 10));
}

TEST(Session, RefusesCodeThatThisProcessorCannotRun) {
  Module module = host_module();
  module.code.features = {"warp-drive"};
  EXPECT_THAT(error_of([&] { Session(module, {}); }), HasSubstr("uses warp-drive"));
  module.code.architecture = "riscv64";
  EXPECT_THAT(error_of([&] { Session(module, {}); }), HasSubstr("code is for riscv64"));
}

TEST(Session, RefusesAModuleThatNeedsMoreMemoryThanThereIs) {
  Module module = host_module();
  module.functions[0].arena_bytes = int64_t{1} << 50;
  EXPECT_THAT(error_of([&] { Session(module, {}); }), HasSubstr("of memory, but this machine has"));
}

TEST(Session, SamplesFillTheHardwareBatchAndWeightsAreUploadedOnce) {
  for (const auto& [samples, launches] : {std::pair{1, 1}, {3, 1}, {5, 2}, {17, 5}}) {
    const Module module = accelerator_module(with_batch(2));
    DeviceLog log;
    Session session(module, on_adding_device(with_batch(2), log, 2));
    for (int repeat = 0; repeat < 3; ++repeat) {
      const Tensor y = session.run(counting_samples(samples)).at(0);
      ASSERT_EQ(y.count(), 4 * samples);
      for (int i = 0; i < y.count(); ++i) ASSERT_EQ(y.as_int(i), i + 7);
    }
    EXPECT_EQ(log.launches, 3 * launches);
    EXPECT_EQ(log.image_uploads, std::min(launches, 2));
  }
}

TEST(Session, RowsOfSamplesInterleaveInDeviceMemory) {
  const Module module = accelerator_module(with_batch(1));
  DeviceLog log;
  SessionOptions options = on_adding_device(with_batch(1), log);
  std::vector<int> before;
  std::vector<int> after;
  options.record_windows = true;
  options.after_launch = [&](const LaunchRecord& launch) {
    for (const std::byte byte : launch.window_before.subspan(64, 8)) before.push_back(static_cast<int>(byte));
    for (const std::byte byte : launch.window_after.subspan(128, 3)) after.push_back(static_cast<int>(byte));
  };
  Session(module, options).run(counting_samples(2));
  EXPECT_THAT(before, ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
  EXPECT_THAT(after, ElementsAre(7, 8, 11));
}

TEST(Session, ABlock8DeviceRefusesABlock16ModuleBeforeAnyTransfer) {
  Config block8;
  block8.log_block_in = block8.log_block_out = 3;
  const Module module = accelerator_module(classic_config());
  DeviceLog log;
  EXPECT_THAT(error_of([&] { Session(module, on_adding_device(block8, log)); }),
              HasSubstr("LOG_BLOCK_IN is 3, not 4"));
  EXPECT_EQ(log.allocations, 0);
}

TEST(ThreadPool, RunsEachIndexOnceEvenWhenNested) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> visits(30);
  for (int round = 0; round < 100; ++round) {
    pool.for_each(10, 3, [&](int64_t outer, int thread) {
      EXPECT_LT(thread, 3);
      pool.for_each(3, 4, [&](int64_t inner, int) { ++visits[3 * outer + inner]; });
    });
  }
  for (const auto& count : visits) EXPECT_EQ(count, 100);
}

TEST(ThreadPool, RaisesTheFailureOfTheLowestIndex) {
  ThreadPool pool(4);
  const auto task = [](int64_t index, int) { require(index < 5, "index {}", index); };
  for (int round = 0; round < 100; ++round)
    EXPECT_EQ(error_of([&] { pool.for_each(50, 4, task); }), "index 5");
}

}  // namespace
}  // namespace vtakit::runtime
