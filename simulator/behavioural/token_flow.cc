#include "simulator/behavioural/token_flow.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "hardware/isa/fault.h"

namespace vtakit::behavioural {
namespace {

constexpr std::array<Unit, 4> kProducers{Unit::kLoad, Unit::kCompute, Unit::kCompute, Unit::kStore};
constexpr std::array<Unit, 4> kConsumers{Unit::kCompute, Unit::kLoad, Unit::kStore, Unit::kCompute};

struct Module {
  std::deque<int32_t> queue;       // Fetched, and yet to run.
  std::optional<int32_t> pushing;  // It has run, and waits for room for its tokens.

  size_t held() const { return queue.size() + (pushing ? 1 : 0); }
};

class TokenMachine {
 public:
  TokenMachine(const Config& config, std::span<const Instruction> program, const Tokens& before)
      : config_(config), program_(program), tokens_(before) {}

  const Tokens& tokens() const { return tokens_; }

  // The next instruction to run, or nothing when no more can.
  std::optional<int32_t> advance() {
    for (Module& module : modules_) {
      if (module.pushing && !full_queue(*module.pushing)) {
        add(pushes_of(program_[*module.pushing]), 1);
        module.pushing.reset();
      }
    }
    fetch();
    Module* next = nullptr;
    for (Module& module : modules_) {
      if (module.pushing || module.queue.empty() || empty_queue(module.queue.front())) continue;
      if (next == nullptr || module.queue.front() < next->queue.front()) next = &module;
    }
    if (next == nullptr) return std::nullopt;

    next->pushing = next->queue.front();
    next->queue.pop_front();
    add(pops_of(program_[*next->pushing]), -1);
    return next->pushing;
  }

  void check_done() const {
    std::string report;
    auto first = static_cast<int32_t>(program_.size());
    for (const Module& module : modules_) {
      if (!module.pushing && module.queue.empty()) continue;
      const int32_t index = module.pushing ? *module.pushing : module.queue.front();
      first = std::min(first, index);
      report += fmt::format("\n  {} {}", describe_instruction(index, program_[index]), describe_wait(module));
    }
    if (report.empty()) return;
    if (fetched_ < program_.size()) {
      report += fmt::format(
          "\n  fetch waits at instruction {}: the {} module's queue of {} is full "
          "(LOG_INSN_QUEUE_DEPTH)",
          fetched_, name_of(unit_of(program_[fetched_])), config_.insn_queue_depth());
    }
    throw Fault(FaultCode::kDeadlock, first, fmt::format("deadlock at instruction {}:{}", first, report));
  }

 private:
  void fetch() {
    for (; fetched_ < program_.size(); ++fetched_) {
      // A module holds one instruction besides those in its queue.
      Module& module = modules_[static_cast<int>(unit_of(program_[fetched_]))];
      if (module.held() > config_.insn_queue_depth()) return;
      module.queue.push_back(static_cast<int32_t>(fetched_));
    }
  }

  void add(const Tokens& change, int sign) {
    for (const TokenQueue queue : kTokenQueues) tokens_[queue] += sign * change[queue];
  }

  // A queue that keeps the instruction from starting.
  std::optional<TokenQueue> empty_queue(int32_t index) const {
    const Tokens pops = pops_of(program_[index]);
    for (const TokenQueue queue : kTokenQueues) {
      if (tokens_[queue] < pops[queue]) return queue;
    }
    return std::nullopt;
  }

  // A queue that keeps it from ending.
  std::optional<TokenQueue> full_queue(int32_t index) const {
    const Tokens pushes = pushes_of(program_[index]);
    for (const TokenQueue queue : kTokenQueues) {
      if (tokens_[queue] + pushes[queue] > config_.token_queue_depth()) return queue;
    }
    return std::nullopt;
  }

  std::string describe_wait(const Module& module) const {
    if (module.pushing) {
      return fmt::format("waits to give a token to {}, whose queue of {} is full (LOG_TOKEN_QUEUE_DEPTH)",
                         name_of(kConsumers[*full_queue(*module.pushing)]), config_.token_queue_depth());
    }
    return fmt::format("waits for a token from {}", name_of(kProducers[*empty_queue(module.queue.front())]));
  }

  const Config& config_;
  std::span<const Instruction> program_;
  Tokens tokens_;
  std::array<Module, kUnitCount> modules_;
  size_t fetched_ = 0;
};

}  // namespace

// NOLINTBEGIN(readability-implicit-bool-conversion): a flag is one token or none
Tokens pops_of(const Instruction& instruction) {
  switch (unit_of(instruction)) {
    case Unit::kLoad: return {0, instruction.pop_next, 0, 0};
    case Unit::kCompute: return {instruction.pop_prev, 0, 0, instruction.pop_next};
    case Unit::kStore: return {0, 0, instruction.pop_prev, 0};
  }
  return {};
}

Tokens pushes_of(const Instruction& instruction) {
  switch (unit_of(instruction)) {
    case Unit::kLoad: return {instruction.push_next, 0, 0, 0};
    case Unit::kCompute: return {0, instruction.push_prev, instruction.push_next, 0};
    case Unit::kStore: return {0, 0, 0, instruction.push_prev};
  }
  return {};
}
// NOLINTEND(readability-implicit-bool-conversion)

TokenFlow follow_tokens(const Config& config, std::span<const Instruction> program, const Tokens& before) {
  TokenMachine machine(config, program, before);
  TokenFlow flow{.before = before};
  flow.order.reserve(program.size());
  while (const std::optional<int32_t> index = machine.advance()) flow.order.push_back(*index);
  machine.check_done();
  flow.after = machine.tokens();
  return flow;
}

}  // namespace vtakit::behavioural
