// Turns a sequence of instructions into a program with the same meaning on three concurrent modules.
//
// The compiler has a pass for the same job. This one shares nothing with it, so that each can test the models
// and the race check on its own, and it takes liberties at random that the compiler never would.
#pragma once

#include <array>
#include <vector>

#include "hardware/isa/isa.h"
#include "simulator/random/dice.h"

namespace vtakit::random_programs {

// Rows `begin` to `end - 1` of a buffer; for Memory::kOut, bytes of DRAM.
struct Access {
  Memory memory;
  int64_t begin;
  int64_t end;
  bool writes;
};

// An instruction that only moves tokens.
Instruction no_operation(Unit unit);

class TokenInserter {
 public:
  TokenInserter(const Config& config, Dice& dice) : token_depth_(config.token_queue_depth()), dice_(dice) {}

  // Orders the instruction after every earlier one that it conflicts with. Each token is given before it is
  // taken in program order, and no queue overflows in that order, so no depth of queues can deadlock.
  void append(const Instruction& instruction, std::vector<Access> accesses);

  std::vector<Instruction> program() const;

 private:
  // For each module, the latest of its instructions that is known to be done.
  using Clock = std::array<int64_t, kUnitCount>;

  struct Entry {
    Instruction instruction;
    std::vector<Access> accesses;
    Clock clock;
  };

  Clock clock_of(Unit unit) const;
  Clock conflicts_of(const std::vector<Access>& accesses) const;
  void append_after(Instruction instruction, std::vector<Access> accesses, Clock needed);
  int64_t choose_pusher(Unit from, Unit to, int64_t earliest);

  int64_t token_depth_;
  Dice& dice_;
  std::vector<Entry> entries_;
  std::array<std::array<std::vector<int64_t>, kUnitCount>, kUnitCount> poppers_;  // [from][to]
};

}  // namespace vtakit::random_programs
