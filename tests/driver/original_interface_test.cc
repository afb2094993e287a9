// The original driver's C interface, and the window behind it.
#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "driver/coherent_window.h"
#include "driver/devices/open.h"
#include "driver/recorded_stream.h"
#include "hardware/isa/encoding.h"
#include "programs.h"
#include "support/error.h"
#include "tests/testing/fixtures.h"
#include "vtakit/vta_driver.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

ProcessResult replay_in_c(const fs::path& folder, const RecordedStream& stream, const std::string& setting) {
  std::vector<std::string> words{"original_replay", std::to_string(stream.program_address),
                                 std::to_string(stream.instruction_count)};
  for (const auto& [role, images] : {std::pair{"memory", &stream.memory}, {"expect", &stream.expect}}) {
    for (const MemoryImage& image : *images) {
      words.insert(words.end(), {role, std::to_string(image.address), folder / image.file});
    }
  }
  return run_built(words, {"VTAKIT_CONFIG=" + (folder / "config.json").string(), setting});
}

void expect_replay(const fs::path& folder, const std::string& device) {
  const RecordedStream stream = load_recorded_stream(folder);
  size_t expected_bytes = 0;
  for (const MemoryImage& image : stream.expect) expected_bytes += image.content.size();
  const ProcessResult result = replay_in_c(folder, stream, "VTAKIT_DEVICE=" + device);
  EXPECT_EQ(result.out, fmt::format("{} bytes match\n", expected_bytes)) << folder << ": " << result.err;
}

TEST(OriginalInterface, ACProgramReplaysEveryRecordedStream) {
  SKIP_WITHOUT_SHARED_DIR();
  int streams = 0;
  for (const fs::directory_entry& folder : fs::directory_iterator(shared_dir() / "streams")) {
    expect_replay(folder, "sim");
    ++streams;
  }
  EXPECT_GT(streams, 0);
}

TEST(OriginalInterface, ACProgramReplaysStreamsOnTheRtl) {
  SKIP_WITHOUT_SHARED_DIR();
  for (const char* name : {"1x16_dense", "1x16_random_0"})
    expect_replay(shared_dir() / "streams" / name, "rtl");
}

TEST(OriginalInterface, FailuresGiveTheirReasonOnStderr) {
  SKIP_WITHOUT_SHARED_DIR();
  const fs::path folder = shared_dir() / "streams/1x16_dense";
  RecordedStream stream = load_recorded_stream(folder);
  const auto complaint = [&](const std::string& setting) { return replay_in_c(folder, stream, setting).err; };
  EXPECT_THAT(complaint("VTAKIT_DEVICE=abacus"),
              HasSubstr("VTAMemAlloc: there is no accelerator device \"abacus\""));
  EXPECT_THAT(complaint("VTAKIT_MEMORY_MIB=1"), testing::ContainsRegex("has 1 MiB.*VTAKIT_MEMORY_MIB"));
  EXPECT_THAT(complaint("VTAKIT_MEMORY_MIB=4097"), HasSubstr("from 1 to 4096"));
  EXPECT_THAT(complaint("VTAKIT_CONFIG="),
              HasSubstr("set VTAKIT_CONFIG to the config that the program was built for"));
  stream.expect[0].address += 1;
  EXPECT_THAT(complaint("VTAKIT_DEVICE=sim"), HasSubstr("DRAM differs"));
  stream.instruction_count -= 1;
  EXPECT_THAT(complaint("VTAKIT_DEVICE=sim"), testing::ContainsRegex("VTADeviceRun: .*FINISH"));
}

TEST(OriginalInterface, TokensLastFromRunToRunButNotIntoTheNextUser) {
  ::setenv("VTAKIT_CONFIG", "classic", 1);
  void* const code = VTAMemAlloc(64, VTA_NOT_CACHED);
  const auto run = [&](VTADeviceHandle device, const Program& program) {
    const std::vector<std::byte> bytes = Encoding(classic_config()).encode(program);
    VTAMemCopyFromHost(code, bytes.data(), bytes.size());
    return VTADeviceRun(device, VTAMemGetPhyAddr(code), program.size(), 1000);
  };
  const Program push{{.opcode = Opcode::kStore, .push_prev = true}, kFinish};
  const Program pop{{.opcode = Opcode::kFinish, .pop_next = true}};
  VTADeviceHandle device = VTADeviceAlloc();
  EXPECT_EQ(run(device, push), 0);
  VTADeviceFree(VTADeviceAlloc());
  EXPECT_EQ(run(device, pop), 0);
  EXPECT_EQ(run(device, push), 0);
  VTADeviceFree(device);
  EXPECT_EQ(run(device, {kFinish}), 1);
  device = VTADeviceAlloc();
  EXPECT_EQ(run(device, pop), 1);
  VTADeviceFree(device);
  VTAMemFree(code);
  EXPECT_EQ(VTAMemGetPhyAddr(code), 0);
}

ProcessResult run_tvm_double(int element_bytes, const std::vector<std::string>& settings) {
  return run_built({"tvm_double", binary_dir() / "lib/libvta_driver.so", std::to_string(element_bytes)},
                   settings);
}

TEST(TvmDouble, GetsTheCountersOfTheRunsSinceItClearedThem) {
  for (const std::string device : {"sim", "rtl"}) {
    const ProcessResult result = run_tvm_double(16, {"VTAKIT_CONFIG=classic", "VTAKIT_DEVICE=" + device});
    ASSERT_THAT(result.out, testing::StartsWith("copied\n")) << result.err;
    // Two runs of four elements, of 16 sums or 16 bytes.
    EXPECT_EQ(Json::parse(result.out.substr(result.out.find('{'))), Json::parse(R"({"inp_load_nbytes": 0,
      "wgt_load_nbytes": 0, "acc_load_nbytes": 512, "uop_load_nbytes": 0, "out_store_nbytes": 128,
      "gemm_counter": 0, "alu_counter": 0})"));
  }
}

TEST(TvmDouble, ARuntimeThatWasBuiltForAnotherConfigIsRefused) {
  for (const auto& [element_bytes, complaint] :
       {std::pair{32, "takes the instructions or the micro-ops for a tensor"},
        {8, "does not lie within one allocation"}}) {
    const ProcessResult result = run_tvm_double(element_bytes, {"VTAKIT_CONFIG=classic"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr(complaint), HasSubstr("another config")));
  }
  const ScratchDir scratch;
  write_file(scratch / "wide.json", R"({"LOG_ACC_BUFF_SIZE": 20})");
  EXPECT_THAT(run_tvm_double(16, {"VTAKIT_CONFIG=" + (scratch / "wide.json").string()}).err,
              HasSubstr("cannot write the wider encoding"));
}

TEST(CoherentWindow, KnowsWhichPointersAreItsOwn) {
  const auto device = open_device("sim", classic_config());
  CoherentWindow window(*device, 1 << 16);
  std::byte* const first = window.allocate(100);
  EXPECT_EQ(window.address_of(first + 99), 4096 + 99);
  EXPECT_EQ(window.address_of(window.allocate(0)), 8192);
  EXPECT_THAT(error_of([&] { window.address_of(&window); }), HasSubstr("into no allocation"));
  EXPECT_THAT(error_of([&] { window.free(first + 1); }), HasSubstr("not at its start"));
  window.free(first);
  EXPECT_THAT(error_of([&] { window.free(first); }), HasSubstr("into no allocation"));
  EXPECT_EQ(window.allocate(4096), first);
}

// A weight element of block 128 takes four pages, and instructions can address only whole elements.
TEST(CoherentWindow, WeightsAfterASmallAllocationStartOnAnElement) {
  const Config config{.log_block_in = 7, .log_block_out = 7};
  const auto device = open_device("sim", config, {.verify = true});
  CoherentWindow window(*device, 1 << 20);
  std::byte* const micro_ops = window.allocate(100);
  std::byte* const weights = window.allocate(256 * 256);
  std::byte* const inputs = window.allocate(256);
  std::byte* const outputs = window.allocate(256);
  std::byte* const code = window.allocate(1024);

  // The weights reverse the inputs' order. Their four elements are in the order [output block][input block].
  for (int out = 0, in = 255; out < 256; ++out, --in) {
    inputs[in] = static_cast<std::byte>(in);
    weights[(out / 128 * 2 + in / 128) * 128 * 128 + out % 128 * 128 + in % 128] = std::byte{1};
  }
  const auto all = [&](Memory memory, const std::byte* data, int64_t count) {
    return Transfer{memory, 0, window.address_of(data) / config.element_bytes(memory), 1, count, count};
  };
  const Loops blocks{
      .uop_end = 1, .iter_out = 2, .iter_in = 2, .dst_out = 1, .src_in = 1, .wgt_out = 2, .wgt_in = 1};
  const Program program{
      {.opcode = Opcode::kLoad, .transfer = all(Memory::kUop, micro_ops, 1)},
      {.opcode = Opcode::kGemm, .loops = blocks, .reset = true},
      {.opcode = Opcode::kLoad, .transfer = all(Memory::kInp, inputs, 2)},
      {.opcode = Opcode::kLoad, .push_next = true, .transfer = all(Memory::kWgt, weights, 4)},
      {.opcode = Opcode::kGemm, .pop_prev = true, .push_next = true, .loops = blocks},
      {.opcode = Opcode::kStore, .pop_prev = true, .transfer = all(Memory::kOut, outputs, 2)},
      kFinish};
  std::ranges::copy(Encoding(config).encode(program), code);
  window.run(window.address_of(code), std::ssize(program));
  for (int out = 0; out < 256; ++out) ASSERT_EQ(outputs[out], static_cast<std::byte>(255 - out)) << out;
}

}  // namespace
}  // namespace vtakit
