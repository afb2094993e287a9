// Feeds the fuzz targets their seeds, and the inputs that once broke a reader.
#include <nlohmann/json.hpp>

#include "support/formats/json.h"
#include "tests/fuzz/targets.h"
#include "tests/testing/fixtures.h"

namespace vtakit::fuzz {
namespace {

class Readers : public testing::TestWithParam<const Target*> {
 protected:
  static std::string outcome(const std::string& input) {
    return error_of([&] { GetParam()->read(input); });
  }
};

TEST_P(Readers, GiveEachFindingItsExpectedOutcome) {
  const std::string name(GetParam()->name);
  const Json expected = read_json_file(findings_dir() / "expected.json").value(name, Json::object());
  const std::vector<std::filesystem::path> files = entries_of(findings_dir() / name);
  EXPECT_EQ(files.size(), expected.size());
  for (const std::filesystem::path& file : files) {
    const std::string message = expected.at(file.filename());
    EXPECT_THAT(outcome(read_input(file)), testing::HasSubstr(message)) << file;
  }
}

// Seeds that are refused at once, or mutants that all are, would leave most of a reader unfuzzed.
TEST_P(Readers, AcceptMostSeedsAndSomeMutantsOfThem) {
  const std::vector<std::string> seeds = GetParam()->seeds();
  const auto is_accepted = [](const std::string& input) { return outcome(input) == "no error"; };
  EXPECT_GT(std::ranges::count_if(seeds, is_accepted), std::ssize(seeds) * 3 / 4);

  Dice dice(1);
  std::map<bool, int> mutants;
  for (int trial = 0; trial < 200; ++trial) {
    const std::string& seed = seeds[dice.below(std::ssize(seeds))];
    std::string input = seed;
    GetParam()->mutate(input, dice);
    if (input != seed) ++mutants[is_accepted(input)];
  }
  EXPECT_GT(mutants[true], 0);
  EXPECT_GT(mutants[false], 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Readers, testing::ValuesIn(kTargets),
                         [](const auto& info) { return std::string(info.param->name); });

}  // namespace
}  // namespace vtakit::fuzz
