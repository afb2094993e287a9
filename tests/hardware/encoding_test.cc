#include "hardware/isa/encoding.h"

#include <fmt/core.h>

#include <cstring>
#include <random>

#include "hardware/isa/disassembler.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The largest numbers, which stay without a meaning longest.
constexpr Opcode kLastOpcode{70};
constexpr AluOp kLastOperation{70};

std::array<uint64_t, 2> words_of(const Instruction& instruction) {
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), Encoding(classic_config()).encode(std::span(&instruction, 1)).data(),
              sizeof words);
  return words;
}

std::vector<Config> configs_past_the_original_fields() {
  std::vector<Config> configs(5);
  ++configs[0].log_uop_buff_size;
  ++configs[1].log_inp_buff_size;
  ++configs[2].log_wgt_buff_size;
  ++configs[3].log_acc_buff_size;
  configs[4].log_block_in = configs[4].log_block_out = 3;
  return configs;
}

TEST(Encoding, ALoadHasTheOriginalsBits) {
  const Instruction load{.opcode = Opcode::kLoad,
                         .pop_next = true,
                         .transfer = {Memory::kInp, 0x123, 0x89ABCDEF, 1, 2, 3, 4, 5, 6, 7}};
  EXPECT_THAT(words_of(load),
              ElementsAre(1 << 4 | 2 << 7 | 0x123 << 10 | 0x89ABCDEFULL << 26, 0x7654'0003'0002'0001));
}

TEST(Encoding, ANegativeImmediateFillsTheLastSixteenBits) {
  const Instruction add{.opcode = Opcode::kAlu, .operation = AluOp::kAdd, .use_imm = true, .imm = -2};
  EXPECT_THAT(words_of(add), ElementsAre(4, 0xFFFE'A000'0000'0000));
}

TEST(Encoding, ALargerOpcodeFollowsTheTokens) {
  EXPECT_THAT(words_of({.opcode = kLastOpcode, .push_next = true}), ElementsAre(7 | 1 << 6 | 63 << 7, 0));
  EXPECT_THAT(error_of([] { words_of({.opcode = Opcode{71}}); }), HasSubstr("subopcode is 64"));
}

TEST(Encoding, ALargerOperationTakesTheTopOfTheImmediate) {
  Instruction alu{.opcode = Opcode::kAlu, .operation = AluOp{7 + 5}, .imm = -2};
  EXPECT_THAT(words_of(alu), ElementsAre(4, (7ULL << 44) | (0x3FEULL << 48) | (5ULL << 58)));
  alu.imm = 512;
  EXPECT_THAT(error_of([&] { words_of(alu); }), HasSubstr("imm is 512, outside -512 to 511"));
}

TEST(Encoding, ALargerMemoryIdTakesThePlaceOfThePadding) {
  Instruction store{.opcode = Opcode::kStore, .transfer = {Memory::kOutHigh, 0, 0, 1, 2, 3}};
  EXPECT_THAT(words_of(store), ElementsAre(1 | 7 << 7, 0x0002'0003'0002'0001));
  store.transfer.x_pad_after = 1;
  EXPECT_THAT(error_of([&] { words_of(store); }), HasSubstr("OUT_HIGH takes no padding"));
}

TEST(Encoding, NoExtensionMakesInstructionsLongerThanTheBaseFormatsDo) {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  for (int draw = 0; draw < 500; ++draw) {
    const Encoding encoding(Config{.log_uop_buff_size = between(10, 22),
                                   .log_inp_buff_size = between(10, 22),
                                   .log_wgt_buff_size = between(12, 22),
                                   .log_acc_buff_size = between(10, 22),
                                   .extensions = all_extensions()});
    const auto bits_of = [&](Opcode opcode, AluOp operation = {}) {
      const Field& last = encoding.fields(opcode, operation).back();
      return last.offset + last.bits;
    };
    const int base_bits = std::max({bits_of(Opcode::kLoad), bits_of(Opcode::kGemm), bits_of(Opcode::kAlu)});
    ASSERT_EQ(encoding.instruction_bytes(), base_bits > 128 ? 32 : 16);
    ASSERT_LE(bits_of(Opcode::kAlu, kLastOperation), bits_of(Opcode::kAlu));
  }
}

TEST(Encoding, FieldsWidenWhereTheOriginalsOverflow) {
  EXPECT_EQ(Encoding(extended_config()).instruction_bytes(), 16);
  EXPECT_EQ(Encoding(extended_config()).micro_op_bytes(), 4);
  for (const Config& config : configs_past_the_original_fields()) {
    const Encoding encoding(config);
    EXPECT_GT(encoding.instruction_bytes() + encoding.micro_op_bytes(), 20);
  }
  Config deep;
  deep.log_inp_buff_size = 22;
  EXPECT_EQ(Encoding(deep).field(Opcode::kLoad, "sram_base").bits, 18);
}

TEST(Encoding, AnyValuesThatFitComeBack) {
  std::mt19937_64 random(1);
  for (const Config& config : configs_past_the_original_fields()) {
    const Encoding encoding(config);
    std::vector<Instruction> program(400);
    for (Instruction& instruction : program) {
      instruction.opcode = static_cast<Opcode>(random() % (random() % 8 == 0 ? 71 : 8));
      if (instruction.opcode == Opcode::kAlu)
        instruction.operation = static_cast<AluOp>(random() % 2 == 0 ? random() % 8 : random() % 71);
      if (instruction.opcode == Opcode::kLoad || instruction.opcode == Opcode::kStore)
        instruction.transfer.memory = static_cast<Memory>(random() % 2 == 0 ? random() % 8 : random() % 71);
      for (const Field& field :
           encoding.fields(instruction.opcode, instruction.operation, instruction.transfer.memory)) {
        if (field.name.ends_with("opcode") || field.name.ends_with("operation") ||
            field.name.ends_with("memory"))
          continue;
        field.set(instruction, field.min_value() + static_cast<int64_t>(random() >> (64 - field.bits)));
      }
    }
    EXPECT_EQ(encoding.decode_program(encoding.encode(program)), program);

    const auto last = [&](Memory memory) { return static_cast<int32_t>(config.depth(memory) - 1); };
    const MicroOp largest{last(Memory::kAcc), last(Memory::kInp), last(Memory::kWgt)};
    EXPECT_EQ(encoding.decode_micro_op(encoding.encode(std::span(&largest, 1)).data()), largest);
  }
}

TEST(Encoding, AValueThatDoesNotFitIsNamed) {
  EXPECT_THAT(error_of([] { words_of({.opcode = Opcode::kLoad, .transfer = {.x_pad_after = 16}}); }),
              HasSubstr("x_pad_after is 16"));
}

TEST(Disassembler, ShowsOperandsAndTokens) {
  EXPECT_EQ(disassemble({.opcode = Opcode::kLoad,
                         .push_next = true,
                         .transfer = {Memory::kInp, 0, 256, 8, 56, 56, 1, 0, 1, 1}}),
            "LOAD INP sram=0 dram=256 size=8x56 stride=56 pad=1,0,1,1 [push_next]");
}

TEST(Disassembler, ShowsANumberThatHasNoName) {
  EXPECT_EQ(disassemble({.opcode = kLastOpcode}), "opcode=70");
  EXPECT_EQ(disassemble({.opcode = Opcode::kAlu, .operation = kLastOperation, .use_imm = true, .imm = -3}),
            "ALU operation=70 uops=0..0 loops=0x0 dst=0,0 src=0,0 imm=-3");
}

void expect_in_the_manual(const std::string& table) {
  EXPECT_TRUE(read_text_file(source_dir() / "docs/isa.md").find("\n\n" + table + "\n") != std::string::npos)
      << "docs/isa.md should hold:\n"
      << table;
}

std::string describe(const AluOperands& operands) {
  std::vector<std::string> names;
  if (operands.source_rows > 0) names.emplace_back("`a`");
  if (operands.source_rows > 1) names.emplace_back("`b`");
  if (operands.immediate == AluImmediate::kOperand) names.emplace_back("`imm`");
  if (operands.table_elements > 0) names.emplace_back("`table`");
  return join(names, ", ") + (operands.immediate == AluImmediate::kReplacesSource ? " or `imm`" : "");
}

TEST(Manual, ShowsEveryAluOperation) {
  std::string table = "| Operation | Extension | Reads | Stages | Result |\n|---|---|---|---|---|\n";
  for (const AluOperation& row : kAluOperations) {
    table += fmt::format("| {} {} | {} | {} | {} | {} |\n", static_cast<int>(row.number), row.name,
                         row.extension != nullptr ? fmt::format("`{}`", name_of(row.extension)) : "",
                         describe(row.operands), row.stages, row.meaning);
  }
  expect_in_the_manual(table);
}

TEST(Manual, ShowsTheLayoutsThatTheEncoderUses) {
  const Encoding encoding(extended_config());
  const auto row = [](std::string_view name, std::span<const Field> fields) {
    std::vector<std::string> cells;
    for (const Field& field : fields) {
      cells.push_back(fmt::format("`{}` {}{}", field.name, field.offset,
                                  field.bits > 1 ? fmt::format("-{}", field.offset + field.bits - 1) : ""));
    }
    return fmt::format("| {} | {} |\n", name, join(cells, ", "));
  };
  const auto header = encoding.fields(Opcode::kFinish);
  std::string table = "| Opcode | Fields |\n|---|---|\n" + row("all", header);
  for (const Opcode opcode : named_values<Opcode>()) {
    table += row(fmt::format("{} {}", static_cast<int>(opcode), name_of(opcode)),
                 encoding.fields(opcode).subspan(header.size()));
  }
  table +=
      row("4 ALU, from operation 7 on", encoding.fields(Opcode::kAlu, kLastOperation).subspan(header.size()));
  table += row("0 LOAD and 1 STORE, from memory 7 on",
               encoding.fields(Opcode::kLoad, {}, Memory{7}).subspan(header.size()));
  table += row("7 and above", encoding.fields(kLastOpcode).subspan(header.size()));
  expect_in_the_manual(table);
}

}  // namespace
}  // namespace vtakit
