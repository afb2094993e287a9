// Finds the matrix products in a GEMM instruction.
//
// Sums wrap, so a GEMM's steps may run in any order. A plan regroups them into panels, whichever of rows,
// columns and reduction the program put in its loops and whichever in its micro-ops.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "hardware/isa/isa.h"

namespace vtakit::behavioural {

// Offsets into ACC and INP count single values.
struct PanelRow {
  int32_t dst;
  int32_t src;

  auto operator<=>(const PanelRow&) const = default;
};

// For each row r, column c and term t:
//   ACC at r.dst + columns[c]  +=  INP at r.src + terms[t]  times  WGT index weights[c * terms.size() + t]
// Two rows or columns may share a place in ACC, unless the instruction overwrites.
struct Panel {
  std::span<const PanelRow> rows;
  std::vector<int32_t> columns;
  std::vector<int32_t> terms;
  std::vector<int32_t> weights;
};

// Every index is relative to the instruction's first step.
struct GemmPlan {
  std::vector<std::vector<PanelRow>> row_sets;  // What the panels' rows refer to.
  std::vector<Panel> panels;
};

// Programs repeat a few shapes at different places in the buffers, so each is planned once.
class GemmPlanner {
 public:
  explicit GemmPlanner(const Config& config) : config_(config) {}

  // Null if the order of the steps matters, or the plan would be huge. Valid until the next call.
  const GemmPlan* plan(const Instruction& instruction, std::span<const MicroOp> micro_ops);

 private:
  // An instruction less its place: its loops and flags, then its micro-ops relative to the first.
  using Shape = std::vector<int32_t>;
  struct ShapeHash {
    size_t operator()(const Shape& shape) const;
  };

  Config config_;
  Shape shape_;
  std::unordered_map<Shape, GemmPlan, ShapeHash> plans_;
  int64_t cached_values_ = 0;
};

}  // namespace vtakit::behavioural
