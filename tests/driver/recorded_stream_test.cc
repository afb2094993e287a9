// Recorded streams: the original's replay byte for byte, and broken ones are refused with the reason.
#include "driver/recorded_stream.h"

#include <nlohmann/json.hpp>

#include "driver/sim_device.h"
#include "hardware/isa/encoding.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(RecordedStreams, OfTheOriginalReplayWithItsBytesAndCountersAndNoRace) {
  SKIP_WITHOUT_SHARED_DIR();
  int count = 0;
  for (const auto& folder : std::filesystem::directory_iterator(shared_dir() / "streams")) {
    SCOPED_TRACE(folder.path());
    const RecordedStream stream = load_recorded_stream(folder);
    const auto device = open_sim_device(stream.config, {.verify = true});
    Replay replay(stream, *device);
    for (int repeat = 0; repeat < 2; ++repeat) EXPECT_EQ(error_of([&] { replay.run(); }), "no error");
    EXPECT_TRUE(device->counters() == stream.counters.value());
    EXPECT_GE(device->cycles().total, stream.counters->gemm_steps);
    ++count;
  }
  EXPECT_GT(count, 0);
}

// Copies 16 sevens from address 4096 to 4112.
class SmallStream : public testing::Test {
 protected:
  SmallStream() {
    const std::vector<Instruction> program{
        {.opcode = Opcode::kLoad, .push_next = true, .transfer = {Memory::kAcc8Bit, 0, 256, 1, 1, 1}},
        {.opcode = Opcode::kStore, .pop_prev = true, .transfer = {Memory::kOut, 0, 257, 1, 1, 1}},
        {.opcode = Opcode::kFinish}};
    write_file(folder_ / "program.bin", Encoding(classic_config()).encode(program));
    write_file(folder_ / "sevens.bin", std::string(16, '\7'));
    write_file(folder_ / "config.json", "{}");
  }

  // What comes of a replay with one value of case.json changed.
  std::string outcome(const std::string& pointer = "/note", const Json& value = "",
                      const Config& device_config = {}) {
    Json recording = parse_json(R"({
      "program": {"address": 8192, "count": 3},
      "memory": [{"address": 4096, "file": "sevens.bin"}, {"address": 8192, "file": "program.bin"}],
      "expect": [{"address": 4112, "file": "sevens.bin"}]})");
    recording[Json::json_pointer(pointer)] = value;
    write_json_file(folder_ / "case.json", recording);
    return error_of([&] {
      const RecordedStream stream = load_recorded_stream(folder_.path());
      Replay(stream, *open_sim_device(device_config)).run();
    });
  }

  ScratchDir folder_;
};

TEST_F(SmallStream, Replays) { EXPECT_EQ(outcome(), "no error"); }

TEST_F(SmallStream, ADifferenceNamesTheFileAndTheFirstByte) {
  EXPECT_THAT(
      outcome("/expect/0/address", 4115),
      HasSubstr("sevens.bin in 3 of 16 bytes; the first, at offset 13 (address 4128), is 0 and should be 7"));
}

TEST_F(SmallStream, BadValuesNameTheFileAndTheKey) {
  const std::vector<std::tuple<std::string, Json, std::string>> cases{
      {"/program", 5, "\"address\" is missing"},
      {"/program/count", -1, "\"count\" is -1"},
      {"/program/count", 4, "program.bin ends after 3 instructions"},
      {"/program/address", 100, "holds the program's address, 100"},
      {"/memory", "all", "\"memory\" must be a list"},
      {"/memory/1/address", 1e300, "memory[1]: \"address\" is 1e+300"},
      {"/memory/0/address", 0xfffffff8, "limit of 4 GiB"},
      {"/memory/0/file", 3, "must be a file's name"},
      {"/memory/0/file", "absent.bin", "absent.bin is missing"},
      {"/memory/0/file", "a/../../sevens.bin", "not a file inside the stream's folder"},
      {"/expect/0/file", folder_ / "sevens.bin", "not a file inside the stream's folder"},
      {"/counters/gemm_counter", 1, "counters: the key \"inp_load_nbytes\" is missing"},
  };
  for (const auto& [pointer, value, reason] : cases) {
    EXPECT_THAT(outcome(pointer, value), AllOf(HasSubstr("case.json"), HasSubstr(reason)));
  }
}

TEST_F(SmallStream, ACountThatStopsShortOfFinishIsAFault) {
  EXPECT_THAT(outcome("/program/count", 2), HasSubstr("no FINISH"));
}

TEST_F(SmallStream, OtherHardwareRefusesIt) {
  EXPECT_THAT(outcome("/note", "", {.log_block_in = 3}), HasSubstr("LOG_BLOCK_IN is 3, not 4"));
}

TEST_F(SmallStream, ABadConfigOrFolderIsNamed) {
  write_file(folder_ / "config.json", R"({"LOG_BLOK": 4})");
  EXPECT_THAT(outcome(), AllOf(HasSubstr("config.json"), HasSubstr("LOG_BLOCK")));
  EXPECT_THAT(error_of([&] { load_recorded_stream(folder_ / "sevens.bin"); }), HasSubstr("not a folder"));
}

}  // namespace
}  // namespace vtakit
