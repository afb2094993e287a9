// How tokens and finite queues order a program's instructions. No data is involved, so one look at the
// program decides both a legal order and whether it deadlocks.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "hardware/isa/isa.h"

namespace vtakit::behavioural {

enum TokenQueue : uint8_t { kLoadToCompute, kComputeToLoad, kComputeToStore, kStoreToCompute };
inline constexpr std::array kTokenQueues{kLoadToCompute, kComputeToLoad, kComputeToStore, kStoreToCompute};

// A number of tokens for each TokenQueue.
using Tokens = std::array<int32_t, kTokenQueues.size()>;

Tokens pops_of(const Instruction& instruction);
Tokens pushes_of(const Instruction& instruction);

struct TokenFlow {
  Tokens before{};
  Tokens after{};
  std::vector<int32_t> order;  // Of the instructions that can start, the earliest in the program goes first.
};

// Raises a deadlock Fault that says what each module waits for.
TokenFlow follow_tokens(const Config& config, std::span<const Instruction> program, const Tokens& before);

}  // namespace vtakit::behavioural
