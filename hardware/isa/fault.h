// What stops the machine: the fault codes, and the rules that decide them. Every model follows these rules.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hardware/isa/isa.h"
#include "support/error.h"

namespace vtakit {

// The values are those of the fault register. An instruction that breaks several rules gets the lowest.
enum class FaultCode : uint8_t {
  kNone = 0,
  kUnknownOpcode = 1,
  kUnknownOperation = 2,   // an ALU operation, a setting or a GEMMX flag
  kUnknownMemory = 3,      // or one that is STORE's in a LOAD, or the reverse
  kNoNeighbour = 4,        // load has no "prev", store no "next"
  kMicroOpsReversed = 5,   // uop_end < uop_begin
  kIndexOutOfRange = 6,    // of a buffer, the micro-op buffer included
  kAddressOutOfRange = 7,  // of the launch's window
  kNoFinish = 8,           // reported at the index one past the last instruction
  kDeadlock = 9,           // reported at the first instruction that cannot go on
  kBusError = 10,          // DRAM refused a burst of the reported instruction, or of an earlier one
};

class Fault : public Error {
 public:
  Fault(FaultCode code, int64_t instruction_index, const std::string& message)
      : Error(message), code_(code), instruction_index_(instruction_index) {}

  FaultCode code() const { return code_; }
  int64_t instruction_index() const { return instruction_index_; }

 private:
  FaultCode code_;
  int64_t instruction_index_;
};

// "unknown opcode"
std::string_view name_of(FaultCode code);

// "instruction 7 (GEMM uops=0..9 ...)"
std::string describe_instruction(int64_t index, const Instruction& instruction);

// Raises the Fault unless the program is aligned, and lies within the window.
void check_program_placement(int64_t address, int64_t count, int64_t instruction_bytes, int64_t window_bytes);

// Raises the Fault, if any, that the instruction's own fields decide. Only what is touched must be in range:
// a transfer with x_size 0 has no memory id, index or address, one with y_size 0 no address, and loops of no
// steps no index. A STORE's padding is ignored.
void check_instruction(const Config& config, int64_t index, const Instruction& instruction,
                       int64_t window_bytes);

// Raises the Fault if a step of a GEMM or ALU reaches past a buffer. `largest` holds the largest of each
// field among its micro-ops. Indices never wrap, and one that the step does not use may hold anything.
void check_indices(const Config& config, int64_t index, const Instruction& instruction, MicroOp largest);

// The largest value of each field.
MicroOp largest_fields(std::span<const MicroOp> micro_ops);

// How many rows a step reads from its `src` index on: of INP for a GEMM, of ACC for the ALU.
int source_rows(const Instruction& instruction);
// How many elements of TABLE it may read, from the first on.
int table_elements(const Instruction& instruction);

}  // namespace vtakit
