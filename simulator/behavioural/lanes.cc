#include "simulator/behavioural/lanes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "simulator/behavioural/steps.h"

namespace vtakit::behavioural {
namespace {

template <AluOp kNumber>
void run_operation(const Config& config, const Instruction& instruction, std::span<const MicroOp> micro_ops,
                   int32_t* acc) {
  static constexpr AluOperation kOperation = alu_operation(kNumber);
  if constexpr (!kOperation.reads_dst()) {
    const int lanes = config.block_out();
    const auto value_of = [imm = static_cast<int32_t>(instruction.imm)](int32_t a) {
      return kOperation.compute({.a = a, .imm = imm});
    };
    std::vector<int32_t> row(size_t{1} * config.batch() * lanes);
    for_each_step(config, instruction, micro_ops, [&](const Step& step) {
      const int32_t* source = acc + step.src * std::ssize(row);
      const int64_t chosen = step.inner & (lanes - 1);
      for (auto sample = row.begin(); sample != row.end(); sample += lanes, source += lanes) {
        if constexpr (kOperation.flow == AluFlow::kCopy) {
          std::transform(source, source + lanes, sample, value_of);
        } else if constexpr (kOperation.flow == AluFlow::kSpread) {
          std::fill_n(sample, lanes, value_of(source[chosen]));
        } else {
          int32_t total = value_of(source[0]);
          for (int lane = 1; lane < lanes; ++lane) total = kOperation.combine(total, value_of(source[lane]));
          sample[chosen] = step.micro_op == 0 ? total : kOperation.combine(sample[chosen], total);
        }
      }
      std::ranges::copy(row, acc + step.dst * std::ssize(row));
    });
  }
}

}  // namespace

void move_across_lanes(const Config& config, const Instruction& instruction,
                       std::span<const MicroOp> micro_ops, int32_t* acc) {
  static constexpr auto kByNumber = []<size_t... kNumber>(std::index_sequence<kNumber...>) {
    return std::array{run_operation<AluOp{kNumber}>...};
  }(std::make_index_sequence<kAluOperations.size()>());
  kByNumber[static_cast<size_t>(instruction.operation)](config, instruction, micro_ops, acc);
}

}  // namespace vtakit::behavioural
