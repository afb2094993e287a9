// The steps of a core that works along the channels, such as Softmax. A *row* is the channels of one pixel,
// and a *statistic* has one number for each row, such as its sum.
//
// The steps run between a tile's products and its epilogue. They know nothing of blocks or tiles, so neither
// do their results.
#pragma once

#include "compiler/vta/lower/pass.h"

namespace vtakit::accel {

// kSums and kScratch have a number for each element. Variables from kFirstStatistic on are statistics.
using Variable = int;
inline constexpr Variable kFirstStatistic = kScratch + 1;

struct RowStep {
  enum class Kind : uint8_t {
    kWithImmediate,   // target = operation(target, immediate)
    kWithConstants,   // The operands are consecutive entries of RowPlan::constants.
    kWithVariable,    // The operand is a variable of the target's kind.
    kWithStatistics,  // Each element takes its own row's operands.
    kOnPadding,       // With a constant that changes only the lanes beyond the last channel.
    kReduce,          // The target is a statistic of the operand.
    kLoadMask,        // target = the mask's stored integers, less their plane origin, times its weight
  };
  Kind kind = Kind::kWithImmediate;
  AluOp operation = AluOp::kAdd;
  Variable target = kSums;
  std::vector<int> operands;
  int immediate = 0;
  std::optional<Span> clamp;
  std::vector<int8_t> table;
};

struct RowPlan {
  // An ACC row, as the last block of a row meets it.
  struct Constant {
    int32_t in_channels;
    int32_t in_padding;
  };
  struct Mask {
    Term term;
    Activation shape;             // as one column of pixels, if it can be seen so
    std::vector<int32_t> pixels;  // for each of the output's
  };

  std::vector<RowStep> steps;
  std::vector<Constant> constants;
  int statistics = 0;
  std::optional<Mask> mask;

  bool uses_scratch() const { return std::ranges::find(steps, kScratch, &RowStep::target) != steps.end(); }
};

}  // namespace vtakit::accel
