// Where each field lies for a given config, and the encoder and decoder that follow from that.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "hardware/isa/isa.h"

namespace vtakit {

// The `opcode`, `operation` and `memory` fields hold numbers below this one. For a larger number they hold
// this, and a second field, `subopcode`, `suboperation` or `submemory`, holds the rest.
inline constexpr int kEscape = 7;
inline constexpr int kEscapeBits = 6;

template <typename Enum>
constexpr bool is_escaped(Enum number) {
  return static_cast<int>(number) >= kEscape;
}

struct Field {
  std::string_view name;
  int offset;
  int bits;
  bool is_signed;
  int64_t (*get)(const Instruction&);
  void (*set)(Instruction&, int64_t);

  int64_t min_value() const { return is_signed ? -(int64_t{1} << (bits - 1)) : 0; }
  int64_t max_value() const { return min_value() + (int64_t{1} << bits) - 1; }
};

// Instructions take the original's 16 bytes and micro-ops its 4 wherever the config's fields fit; each
// doubles where they do not.
class Encoding {
 public:
  explicit Encoding(const Config& config);

  int instruction_bytes() const { return instruction_bytes_; }
  int micro_op_bytes() const { return micro_op_bytes_; }

  // From bit 0 upwards, starting with the opcode and the four token flags. An escaped ALU operation has a
  // format of its own, with a shorter immediate, and so has an escaped memory, with no padding.
  std::span<const Field> fields(Opcode opcode, AluOp operation = {}, Memory memory = {}) const;
  const Field& field(Opcode opcode, std::string_view name, AluOp operation = {}, Memory memory = {}) const;

  // Fails, naming the field, on a value that does not fit.
  std::vector<std::byte> encode(std::span<const Instruction> program) const;
  std::vector<std::byte> encode(std::span<const MicroOp> micro_ops) const;

  // Any bytes decode; whether the result is legal is for the machine to say.
  Instruction decode(const std::byte* bytes) const;
  std::vector<Instruction> decode_program(std::span<const std::byte> bytes) const;
  MicroOp decode_micro_op(const std::byte* bytes) const;

 private:
  std::vector<std::vector<Field>> layouts_;  // by opcode; the last is for all that have no name
  std::vector<Field> escaped_alu_;
  std::vector<Field> escaped_transfer_;
  MicroOpLayout micro_op_;
  int instruction_bytes_ = 16;
  int micro_op_bytes_;
};

}  // namespace vtakit
