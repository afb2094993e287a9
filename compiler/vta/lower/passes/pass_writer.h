// An epilogue while it is planned: its passes so far, and what they leave in the sums.
#pragma once

#include "compiler/vta/lower/epilogue.h"
#include "compiler/vta/lower/passes/roundings.h"

namespace vtakit::accel {

// The error of one rounding, in steps of 8 bits. The contract allows 1/32; the rest covers scales that a
// model stores as float32.
inline constexpr double kTolerance = 0.029;

struct PassWriter {
  Extensions extensions;
  int64_t channels = 0;
  size_t lanes = 0;

  Span sums;                     // what ACC may hold
  double sum_error = 0;          // and how far off that may be
  std::vector<int64_t> reaches;  // Stencil::reaches, until the first rounding
  EpiloguePlan plan;

  // From the sums, by the rounding's lanes, to whole numbers of `unit` within `range`. The tolerance counts
  // those units. Refuses if no passes keep it.
  Rescale rescale(const Rounding& rounding, Range range, Quantization unit, double tolerance) const;

  // Returns the error, in units.
  double emit(Rescale rescale, WorkTile tile = kSums);
  void emit(Pass pass) { plan.passes.push_back(std::move(pass)); }
  void emit_merging(Passes passes);

  // Notes that the sums now hold integers whose error has been accounted for.
  void hold(Span integers);

  // The zero points' share of the sums joins the first pass, which must be an ADD or a REQUANT.
  void complete_sums();
  void copy_to_scratch();
  void add_scratch() { emit(combine_pass(AluOp::kAdd, kSums, kScratch)); }
};

}  // namespace vtakit::accel
