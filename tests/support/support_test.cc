#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/formats/json.h"
#include "support/tensor.h"
#include "support/text.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;

TEST(Files, WritingReplacesTheFileAndLeavesNoTemporaryFile) {
  const ScratchDir dir;
  write_file(dir / "a/b.txt", "old");
  write_file(dir / "a/b.txt", "new");
  EXPECT_EQ(read_text_file(dir / "a/b.txt"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir / "a"), {}), 1);
}

TEST(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_EQ(error_of([] { read_file("/no/such"); }), "cannot read /no/such: No such file or directory");
  EXPECT_THAT(error_of([] { write_file("/dev/full", "x"); }), HasSubstr("No space left"));
  EXPECT_THAT(error_of([] { read_file("/dev/zero", 100); }), HasSubstr("limit of 100 bytes"));
}

TEST(Files, TextIsReadInEachUnicodeForm) {
  const ScratchDir dir;
  for (const auto form :
       {"\xEF\xBB\xBF{\xC3\xA9"sv, "\xFF\xFE{\0\xE9\0"sv, "\xFE\xFF\0{\0\xE9"sv, "{\0\xE9\0"sv}) {
    write_file(dir / "text", form);
    EXPECT_EQ(read_text_file(dir / "text"), "{\xC3\xA9");
  }
}

TEST(Json, CommentsAndTrailingCommasAreAcceptedOutsideStrings) {
  EXPECT_EQ(parse_json("{\"a\": [1, /* x */], // y\n \"b\": \"//,]\\\"\", }").dump(),
            R"({"a":[1],"b":"//,]\""})");
}

TEST(Json, MistakesAreNamed) {
  EXPECT_THAT(error_of([] { parse_json("{\n\"a\" 1}"); }), HasSubstr("line 2"));
  EXPECT_THAT(error_of([] { parse_json(R"({"a": 1, "a": 2})"); }), HasSubstr("\"a\" is given twice"));
  EXPECT_NO_THROW(parse_json(std::string(64, '[') + std::string(64, ']')));
  EXPECT_THAT(error_of([] { parse_json(std::string(65, '[')); }), HasSubstr("nested deeper"));
  EXPECT_THAT(error_of([] { parse_json("{\n/* open\n}"); }),
              HasSubstr("line 2: not valid JSON: this comment"));
}

TEST(Tensor, ImpossibleShapesAreRefusedBeforeAllocating) {
  EXPECT_THAT(error_of([] { Tensor(DType::kInt8, {int64_t{1} << 40, int64_t{1} << 40}); }),
              HasSubstr("limit"));
  EXPECT_THAT(error_of([] { Tensor(DType::kInt8, {2, -1}); }), HasSubstr("negative"));
}

TEST(Tensor, HalfPrecisionWidensExactly) {
  EXPECT_EQ(float16_to_float(0xC100), -2.5F);
  EXPECT_EQ(float16_to_float(0x7BFF), 65504.0F);
  EXPECT_EQ(float16_to_float(0x0001), 0x1p-24F);
}

TEST(Text, NumbersAreWrittenForPeople) {
  EXPECT_EQ(with_commas(-123456789), "-123,456,789");
  EXPECT_EQ(format_bytes(32768), "32 KiB");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
}

}  // namespace
}  // namespace vtakit
