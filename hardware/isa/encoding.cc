#include "hardware/isa/encoding.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/error.h"
#include "support/integers.h"

namespace vtakit {
namespace {

static_assert(std::endian::native == std::endian::little, "instructions are copied as little-endian words");

constexpr int kWordBits = 64;
using Words = std::array<uint64_t, 4>;

// Lays fields out from bit 0. One that would straddle two words starts at the second.
class LayoutBuilder {
 public:
  void add(Field field) {
    const bool straddles = next_bit_ % kWordBits + field.bits > kWordBits;
    field.offset = straddles ? static_cast<int>(round_up(next_bit_, kWordBits)) : next_bit_;
    next_bit_ = field.offset + field.bits;
    fields_.push_back(field);
  }
  std::vector<Field> take() { return std::move(fields_); }

 private:
  std::vector<Field> fields_;
  int next_bit_ = 0;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a path of names.
#define ADD_FIELD(name, member, bits, is_signed)                                                \
  layout.add({name, 0, bits, is_signed, [](const Instruction& i) { return int64_t(i.member); }, \
              [](Instruction& i, int64_t value) { i.member = std::decay_t<decltype(i.member)>(value); }})
#define FIELD(name, bits) ADD_FIELD(#name, name, bits, false)
#define TRANSFER_FIELD(name, bits) ADD_FIELD(#name, transfer.name, bits, false)
#define LOOP_FIELD(name, bits) ADD_FIELD(#name, loops.name, bits, false)
// NOLINTEND(bugprone-macro-parentheses)

// The two fields that hold an opcode, an ALU operation or a memory id. The second must be set last.
template <auto kMemberOf>
struct EscapableNumber {
  static int64_t get(const Instruction& i) { return static_cast<int64_t>(kMemberOf(i)); }
  static void set(Instruction& i, int64_t number) {
    auto& member = kMemberOf(i);
    member = static_cast<std::decay_t<decltype(member)>>(number);
  }

  static Field first(std::string_view name) {
    return {name, 0, 3, false, [](const Instruction& i) { return std::min<int64_t>(get(i), kEscape); }, set};
  }
  static Field second(std::string_view name) {
    return {name,
            0,
            kEscapeBits,
            false,
            [](const Instruction& i) { return get(i) - kEscape; },
            [](Instruction& i, int64_t rest) { set(i, kEscape + rest); }};
  }
};

using OpcodeNumber = EscapableNumber<[](auto& i) -> auto& { return i.opcode; }>;
using OperationNumber = EscapableNumber<[](auto& i) -> auto& { return i.operation; }>;
using MemoryNumber = EscapableNumber<[](auto& i) -> auto& { return i.transfer.memory; }>;

constexpr bool is_transfer(Opcode opcode) { return opcode == Opcode::kLoad || opcode == Opcode::kStore; }

// The one description of the instruction formats.
std::vector<Field> describe_layout(const Config& config, Opcode opcode, AluOp operation = {},
                                   Memory memory = {}) {
  const int uop_bits = config.log_depth(Memory::kUop);
  const int wgt_bits = config.log_depth(Memory::kWgt);
  const int inp_bits = config.log_depth(Memory::kInp);
  const int acc_bits = config.log_depth(Memory::kAcc);

  LayoutBuilder layout;
  layout.add(OpcodeNumber::first("opcode"));
  FIELD(pop_prev, 1);
  FIELD(pop_next, 1);
  FIELD(push_prev, 1);
  FIELD(push_next, 1);
  if (is_escaped(opcode)) layout.add(OpcodeNumber::second("subopcode"));

  if (is_transfer(opcode)) {
    layout.add(MemoryNumber::first("memory"));
    TRANSFER_FIELD(sram_base, std::max({16, uop_bits, wgt_bits, inp_bits, acc_bits}));
    TRANSFER_FIELD(dram_base, 32);
    TRANSFER_FIELD(y_size, 16);
    TRANSFER_FIELD(x_size, 16);
    TRANSFER_FIELD(x_stride, 16);
    // The escape is paid for with the padding.
    if (is_escaped(memory)) {
      layout.add(MemoryNumber::second("submemory"));
    } else {
      TRANSFER_FIELD(y_pad_before, 4);
      TRANSFER_FIELD(y_pad_after, 4);
      TRANSFER_FIELD(x_pad_before, 4);
      TRANSFER_FIELD(x_pad_after, 4);
    }
  } else if (opcode == Opcode::kSet) {
    FIELD(setting, 3);
    ADD_FIELD("value0", values[0], 32, true);
    ADD_FIELD("value1", values[1], 32, true);
  } else if (opcode == Opcode::kGemm || opcode == Opcode::kGemmX || opcode == Opcode::kAlu) {
    // GEMMX pays for its second flag with a bit of iter_out, so that it fits wherever GEMM does.
    const bool extended = opcode == Opcode::kGemmX;
    const bool alu = opcode == Opcode::kAlu;
    extended ? FIELD(depthwise, 1) : FIELD(reset, 1);
    LOOP_FIELD(uop_begin, uop_bits);
    LOOP_FIELD(uop_end, uop_bits + 1);
    if (extended) FIELD(overwrite, 1);
    LOOP_FIELD(iter_out, extended ? 13 : 14);
    LOOP_FIELD(iter_in, 14);
    LOOP_FIELD(dst_out, acc_bits);
    LOOP_FIELD(dst_in, acc_bits);
    LOOP_FIELD(src_out, alu ? acc_bits : inp_bits);
    LOOP_FIELD(src_in, alu ? acc_bits : inp_bits);
    if (alu) {
      // The escape is paid for with the top of the immediate, so that it fits wherever the base format does.
      layout.add(OperationNumber::first("operation"));
      FIELD(use_imm, 1);
      ADD_FIELD("imm", imm, is_escaped(operation) ? 16 - kEscapeBits : 16, true);
      if (is_escaped(operation)) layout.add(OperationNumber::second("suboperation"));
    } else {
      LOOP_FIELD(wgt_out, wgt_bits);
      LOOP_FIELD(wgt_in, wgt_bits);
    }
  }
  return layout.take();
}

constexpr uint64_t low_bits(uint64_t value, int bits) { return value & ((uint64_t{1} << bits) - 1); }

void read_fields(const Words& words, std::span<const Field> fields, Instruction& instruction) {
  for (const Field& field : fields) {
    const auto raw = static_cast<int64_t>(
        low_bits(words[field.offset / kWordBits] >> (field.offset % kWordBits), field.bits));
    field.set(instruction, raw > field.max_value() ? raw - (int64_t{1} << field.bits) : raw);
  }
}

}  // namespace

Encoding::Encoding(const Config& config)
    : escaped_alu_(describe_layout(config, Opcode::kAlu, AluOp{kEscape})),
      escaped_transfer_(describe_layout(config, Opcode::kLoad, {}, Memory{kEscape})),
      micro_op_(micro_op_layout(config)),
      micro_op_bytes_(static_cast<int>(config.element_bytes(Memory::kUop))) {
  for (const Opcode opcode : named_values<Opcode>()) {
    const Field& last = layouts_.emplace_back(describe_layout(config, opcode)).back();
    if (last.offset + last.bits > 128) instruction_bytes_ = 32;
  }
  layouts_.push_back(describe_layout(config, static_cast<Opcode>(layouts_.size())));
}

std::span<const Field> Encoding::fields(Opcode opcode, AluOp operation, Memory memory) const {
  if (is_transfer(opcode) && is_escaped(memory)) return escaped_transfer_;
  if (opcode == Opcode::kAlu && is_escaped(operation)) return escaped_alu_;
  return layouts_[std::min(static_cast<size_t>(opcode), layouts_.size() - 1)];
}

const Field& Encoding::field(Opcode opcode, std::string_view name, AluOp operation, Memory memory) const {
  const std::span<const Field> format = fields(opcode, operation, memory);
  const auto found = std::ranges::find(format, name, &Field::name);
  require(found != format.end(), "{} has no field {}", name_of(opcode), name);
  return *found;
}

std::vector<std::byte> Encoding::encode(std::span<const Instruction> program) const {
  std::vector<std::byte> bytes(program.size() * instruction_bytes_);
  for (size_t index = 0; index < program.size(); ++index) {
    const Instruction& instruction = program[index];
    const Transfer& transfer = instruction.transfer;
    if (is_escaped(transfer.memory) && transfer.is_padded()) {
      fail("instruction {} ({}): {} takes no padding", index, name_of(instruction.opcode),
           name_of(transfer.memory));
    }
    Words words{};
    for (const Field& field : fields(instruction.opcode, instruction.operation, transfer.memory)) {
      const int64_t value = field.get(instruction);
      if (value < field.min_value() || value > field.max_value()) {
        fail("instruction {} ({}): {} is {}, outside {} to {}", index, name_of(instruction.opcode),
             field.name, value, field.min_value(), field.max_value());
      }
      words[field.offset / kWordBits] |= low_bits(value, field.bits) << (field.offset % kWordBits);
    }
    std::memcpy(&bytes[index * instruction_bytes_], words.data(), instruction_bytes_);
  }
  return bytes;
}

std::vector<std::byte> Encoding::encode(std::span<const MicroOp> micro_ops) const {
  const auto [dst_bits, src_bits, wgt_bits] = micro_op_;
  std::vector<std::byte> bytes(micro_ops.size() * micro_op_bytes_);
  for (size_t index = 0; index < micro_ops.size(); ++index) {
    const auto [dst, src, wgt] = micro_ops[index];
    require((dst >> dst_bits | src >> src_bits | wgt >> wgt_bits) == 0,
            "micro-op {}: dst {}, src {} and wgt {} do not fit {}, {} and {} bits", index, dst, src, wgt,
            dst_bits, src_bits, wgt_bits);
    const uint64_t word = (static_cast<uint64_t>(wgt) << src_bits | src) << dst_bits | dst;
    std::memcpy(&bytes[index * micro_op_bytes_], &word, micro_op_bytes_);
  }
  return bytes;
}

Instruction Encoding::decode(const std::byte* bytes) const {
  Words words{};
  std::memcpy(words.data(), bytes, instruction_bytes_);
  Instruction instruction{.opcode = static_cast<Opcode>(words[0] & kEscape)};
  if (is_escaped(instruction.opcode)) read_fields(words, layouts_.back(), instruction);
  read_fields(words, fields(instruction.opcode), instruction);
  if (is_escaped(instruction.operation)) read_fields(words, escaped_alu_, instruction);
  if (is_escaped(instruction.transfer.memory)) {
    instruction.transfer = {};
    read_fields(words, escaped_transfer_, instruction);
  }
  return instruction;
}

std::vector<Instruction> Encoding::decode_program(std::span<const std::byte> bytes) const {
  require(bytes.size() % instruction_bytes_ == 0, "{} bytes are not a whole number of {}-byte instructions",
          bytes.size(), instruction_bytes_);
  std::vector<Instruction> program;
  program.reserve(bytes.size() / instruction_bytes_);
  for (size_t at = 0; at < bytes.size(); at += instruction_bytes_) program.push_back(decode(&bytes[at]));
  return program;
}

MicroOp Encoding::decode_micro_op(const std::byte* bytes) const {
  const auto [dst_bits, src_bits, wgt_bits] = micro_op_;
  uint64_t word = 0;
  micro_op_bytes_ == 4 ? std::memcpy(&word, bytes, 4) : std::memcpy(&word, bytes, 8);
  return {static_cast<int32_t>(low_bits(word, dst_bits)),
          static_cast<int32_t>(low_bits(word >> dst_bits, src_bits)),
          static_cast<int32_t>(low_bits(word >> (dst_bits + src_bits), wgt_bits))};
}

}  // namespace vtakit
