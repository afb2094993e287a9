#include "support/formats/json_input.h"

#include <nlohmann/json.hpp>

#include "support/files.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

void refuse_under(std::span<const std::string> keys) {
  require(!keys.empty(), "wrong");
  at_key(keys[0], [&] { refuse_under(keys.subspan(1)); });
}

TEST(JsonInput, AnErrorAboutAKeyNamesItsLine) {
  const ScratchDir dir;
  write_file(dir / "a.json",
             "{ // \"size\": 1\r\n"
             "  \"note\": \"size: \\\"2\\\":\", \"size\": 3,\r"
             "  \"parts\": [{\"size\": 4},\n"
             "    {\"name\": 5, /* :\n"
             "     */ \"Size\"\n"
             "       : 6}]}");
  const auto error_about = [&](const KeyPath& keys) {
    return error_of([&] { visit_json_file(dir / "a.json", [&](const Json&) { refuse_under(keys); }); });
  };
  const std::string rest = (dir / "a.json").string() + ": wrong";
  EXPECT_EQ(error_about({"size"}), "line 2 of " + rest);
  EXPECT_EQ(error_about({"parts", "0", "size"}), "line 3 of " + rest);
  EXPECT_EQ(error_about({"parts", "1", "absent"}), "line 4 of " + rest);
  EXPECT_EQ(error_about({"parts", "1", "size"}), "line 5 of " + rest);
  EXPECT_EQ(error_about({"absent"}), rest);
  EXPECT_EQ(error_about({}), rest);
}

TEST(JsonInput, ASlipInTheSyntaxGetsItsLineAndCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"“b”: 2}", "straight double quotes"},
      {"'b': 2}", "straight double quotes"},
      {"b: 2}", "double quotes"},
      {"\"b\": True}", "lower case"},
      {"\u00A0\"b\": 2}", "non-breaking space"},
      {"\"b\": \"caf\xE9\"}", "save it as UTF-8"},
      {R"("b": "C:\Users"})", "backslash"},
      {"\"b\": \"open\n}", "runs past its line"},
      {R"("b": 2 "c": 3})", "comma"},
      {"\"b\": 2", "ends too soon"},
      {"\"a\": 2}", "given twice"},
      {"\"b\": 2}\0{"s, "not valid JSON"},
      {"\"b\": 1e999}", "overflow"},
  };
  for (const auto& slip : cases) {
    EXPECT_THAT(error_of([&] { parse_json("{\"a\": 1,\n" + slip.first); }),
                AllOf(StartsWith("line 2: "), HasSubstr(slip.second)));
  }
}

TEST(JsonInput, StrictTextIsReadAsTheLibraryReadsIt) {
  const std::string text =
      R"({"z": [1, -2, 3.5, 18446744073709551615, [], {}], "a": {"": null, "\u00e9": true}})";
  EXPECT_EQ(parse_json(text).dump(), Json::parse(text).dump());
}

TEST(JsonInput, OnlyAPlainNumberMayBeInQuotes) {
  EXPECT_EQ(to_number(" +1.5e1 "), 15);
  for (const char* text : {"", "1,5", "1 000", "0x10", "inf", "nan", "4 KiB"})
    EXPECT_FALSE(to_number(text)) << text;
  EXPECT_EQ(to_whole_number("4.0", 1, 4), 4);
  EXPECT_FALSE(to_whole_number(4.5, 1, 9));
  EXPECT_FALSE(to_whole_number("1.000 ", 1, 9999));
  EXPECT_EQ(to_whole_number("4.000", 1, 6), 4);
  EXPECT_FALSE(to_whole_number(5, 1, 4));
}

}  // namespace
}  // namespace vtakit
