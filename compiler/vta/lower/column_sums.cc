#include "compiler/vta/lower/column_sums.h"

#include "hardware/isa/array_mode.h"

namespace vtakit::accel {

// -za * (sum(b) - length * zb), without the bits that the sums drop.
Passes correct_by_column_sums(const Stencil& stencil) {
  if (!stencil.column_sums) return {};
  const auto [ones, left_zero_point, right_zero_point] = *stencil.column_sums;
  const size_t lanes = stencil.affine.size();
  const int top = stencil.terms.back().weight_plane;
  Passes passes;
  for (int plane = top; plane >= 0; --plane) {
    passes.push_back(
        {.kind = Pass::Kind::kAddColumnSums, .tile = kScratch, .place = plane, .starts_tile = plane == top});
    if (plane > 0) passes.push_back(uniform_pass(AluOp::kShr, -kPlaneBits, lanes, kScratch));
  }
  const auto bias = static_cast<int32_t>(-stencil.terms[0].input_channels * right_zero_point);
  passes.push_back(
      {.operation = AluOp::kRequant,
       .tile = kScratch,
       .operands = {std::vector(lanes, bias),
                    std::vector(lanes, scale_word(std::abs(left_zero_point), stencil.dropped_bits))},
       .clamp = Span{kInt32.min(), kInt32.max() + 1}});
  if (left_zero_point > 0) passes.push_back(uniform_pass(AluOp::kMul, -1, lanes, kScratch));
  passes.push_back(combine_pass(AluOp::kAdd, kSums, kScratch));
  for (Pass& pass : passes) pass.one_pixel = true;
  return passes;
}

std::vector<Term> column_sum_terms(const Stencil& stencil) {
  std::vector<Term> terms = stencil.terms;
  for (Term& term : terms) {
    term.input = stencil.column_sums.value().ones;
    term.input_type = kInt8;
    term.zero_point = 0;
    if (!term.runtime_weights) term.outputs = {};
  }
  return terms;
}

}  // namespace vtakit::accel
