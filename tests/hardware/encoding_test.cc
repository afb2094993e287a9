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

constexpr std::array kOpcodes{Opcode::kLoad, Opcode::kStore, Opcode::kGemm, Opcode::kFinish,
                              Opcode::kAlu,  Opcode::kSet,   Opcode::kGemmX};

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
    std::vector<Instruction> program(200);
    for (Instruction& instruction : program) {
      instruction.opcode = kOpcodes[random() % kOpcodes.size()];
      for (const Field& field : encoding.fields(instruction.opcode).subspan(1)) {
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
  EXPECT_EQ(disassemble({.opcode = static_cast<Opcode>(7)}), "opcode=7");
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
  for (const Opcode opcode : kOpcodes) {
    table += row(fmt::format("{} {}", static_cast<int>(opcode), name_of(opcode)),
                 encoding.fields(opcode).subspan(header.size()));
  }
  EXPECT_TRUE(read_text_file(source_dir() / "docs/isa.md").find(table) != std::string::npos)
      << "docs/isa.md should hold:\n"
      << table;
}

}  // namespace
}  // namespace vtakit
