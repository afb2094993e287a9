// Random programs: the generator keeps its promises, and every engine agrees with the reference on them.
#include <algorithm>
#include <cstring>
#include <set>

#include "hardware/isa/encoding.h"
#include "simulator/behavioural/simulator.h"
#include "simulator/random/random_program.h"
#include "support/process.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

constexpr int kDamagedPrograms = 300;

bool same(const Bytes& a, const Bytes& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

TEST(RandomPrograms, PassVerificationAndGiveTheReferenceBytesOnEveryEngine) {
  const ProcessResult result = run_process({built_program("compare_engines"), "200"});
  EXPECT_THAT(result.out, testing::StartsWith("200 programs agree")) << result.err;
}

TEST(RandomPrograms, DependOnlyOnTheirSeed) {
  const Config config = extended_config();
  EXPECT_TRUE(same(random_program(config, 5).window, random_program(config, 5).window));
  EXPECT_FALSE(same(random_program(config, 5).window, random_program(config, 6).window));
}

TEST(RandomPrograms, UseEveryOperation) {
  std::set<std::string> seen;
  for (int seed = 0; seed < 10; ++seed) {
    for (const Instruction& i : random_program({.extensions = all_extensions()}, seed).instructions) {
      seen.emplace(name_of(i.opcode));
      if (i.transfer.x_size > 0) seen.emplace(name_of(i.transfer.memory));
      if (i.opcode == Opcode::kAlu) seen.insert(fmt::format("ALU {}", name_of(i.operation)));
      if (i.opcode == Opcode::kSet) seen.insert(fmt::format("SET {}", name_of(i.setting)));
      if (i.depthwise) seen.emplace("depthwise");
      if (i.overwrite) seen.emplace("overwrite");
      if (i.is_gemm() && i.reset) seen.emplace("reset");
      if (i.is_gemm() && i.loops.steps() == 0) seen.emplace("no steps");
      if (i.transfer.x_size > 0 && i.transfer.x_pad_before == 15) seen.emplace("widest pad");
    }
  }
  std::set<std::string> expected{"depthwise", "overwrite", "reset", "no steps", "widest pad"};
  for (const Opcode opcode : named_values<Opcode>()) expected.emplace(name_of(opcode));
  for (const Memory memory : named_values<Memory>()) expected.emplace(name_of(memory));
  for (const AluOp operation : named_values<AluOp>())
    expected.insert(fmt::format("ALU {}", name_of(operation)));
  for (const Setting setting : named_values<Setting>())
    expected.insert(fmt::format("SET {}", name_of(setting)));
  EXPECT_EQ(seen, expected);
}

TEST(RandomConfigs, SpanEveryBlockSizeAndBothEncodings) {
  std::set<int> blocks;
  std::set<int> instruction_bytes;
  std::set<int> micro_op_bytes;
  for (int seed = 0; seed < 200; ++seed) {
    const Config config = random_config(seed);
    blocks.insert(config.block_out());
    instruction_bytes.insert(Encoding(config).instruction_bytes());
    micro_op_bytes.insert(Encoding(config).micro_op_bytes());
  }
  EXPECT_THAT(blocks, testing::ElementsAre(4, 8, 16, 32, 64, 128));
  EXPECT_THAT(instruction_bytes, testing::ElementsAre(16, 32));
  EXPECT_THAT(micro_op_bytes, testing::ElementsAre(4, 8));
}

TEST(RandomPrograms, WithBitsFlippedEndAlikeOnEveryEngine) {
  int refused = 0;
  for (int seed = 0; seed < kDamagedPrograms; ++seed) {
    const Config config = seed % 2 == 0 ? extended_config() : random_config(seed, {1, 4});
    RandomProgram program = random_program(config, seed, 3);
    const size_t program_bits = 8 * program.instructions.size() * Encoding(config).instruction_bytes();
    for (size_t flip = 1; flip <= 2; ++flip) {
      const size_t bit = (seed + 1) * flip * size_t{7919} % program_bits;
      program.window[program.program_address + bit / 8] ^= std::byte{1} << bit % 8;
    }

    const auto outcome_on = [&](const std::string& engine) {
      Bytes window = program.window;
      const std::string error = error_of([&] {
        Simulator(config, {.engine = engine})
            .run(window, program.program_address, std::ssize(program.instructions));
      });
      return std::pair(error, window);
    };
    const auto [expected_error, expected] = outcome_on("reference");
    const auto [error, actual] = outcome_on("");
    ASSERT_EQ(error, expected_error) << "seed " << seed;
    ASSERT_TRUE(same(actual, expected)) << "seed " << seed;
    if (error == "no error") continue;
    ++refused;
    EXPECT_THAT(error, testing::HasSubstr("instruction "));
  }
  EXPECT_GT(refused, kDamagedPrograms / 8);
}

}  // namespace
}  // namespace vtakit
