#include "compiler/vta/lower/places.h"

#include "compiler/vta/lower/column_sums.h"
#include "compiler/vta/lower/rows/row_plan.h"
#include "support/integers.h"

namespace vtakit::accel {

int bits_to_drop(int64_t reach) {
  int bits = 0;
  while (reach > kSumLimit << bits) ++bits;
  return bits;
}

namespace {

Gathering gather_products(const Stencil& stencil) {
  const int top = stencil.top_place();
  const int dropped = stencil.dropped_bits;
  const int lowest_whole = static_cast<int>(ceil_div(dropped, kPlaneBits));
  const size_t lanes = stencil.affine.size();

  Gathering gathering;
  for (int plane = 0; plane < std::ssize(gathering.zero_point_multiples); ++plane) {
    gathering.zero_point_multiples[plane] = plane < lowest_whole ? 0 : 1 << (plane * kPlaneBits - dropped);
  }
  // A maximum compares whole values, so each of its taps is put together on its own.
  if (stencil.maximum) return gathering;

  Passes& passes = gathering.passes;
  const auto shift_right = [&](WorkTile tile, int bits) {
    if (bits != 0) passes.push_back(uniform_pass(AluOp::kShr, bits, lanes, tile));
  };
  const auto add_products = [&](WorkTile tile, int place, bool starts_tile) {
    passes.push_back(
        {.kind = Pass::Kind::kAddProducts, .tile = tile, .place = place, .starts_tile = starts_tile});
  };

  // The places that lose no bits join by Horner's rule.
  for (int place = top - 1; place >= lowest_whole; --place) {
    shift_right(kSums, -kPlaneBits);
    add_products(kSums, place, false);
  }
  if (dropped == 0) return gathering;
  shift_right(kSums, dropped - lowest_whole * kPlaneBits);

  // The others are gathered apart, from the lowest up. Their zero points come off before any bit is lost, so
  // that the result does not depend on how the schedule pads.
  for (int place = 0; place < lowest_whole; ++place) {
    add_products(kScratch, place, place == 0);
    passes.emplace_back(uniform_pass(AluOp::kAdd, 0, lanes, kScratch)).zero_point_multiples[place] = 1;
    shift_right(kScratch, std::min(kPlaneBits, dropped - place * kPlaneBits));
  }
  passes.push_back(combine_pass(AluOp::kAdd, kSums, kScratch));
  gathering.error = stencil.runtime_corrections || stencil.column_sums ? 2 : 1;
  return gathering;
}

// The high plane takes the plane origin with it, since REDUCE_SQUARES needs the very value in 16 bits.
Gathering gather_rows(const Stencil& stencil) {
  const size_t lanes = stencil.affine.size();
  Passes passes;
  if (stencil.top_place() > 0) {
    passes.push_back({.operation = AluOp::kRequant,
                      .operands = {std::vector<int32_t>(lanes), std::vector<int32_t>(lanes, 1 << kPlaneBits)},
                      .immediate = plane_origin(kInt16),
                      .clamp = Span{kInt32.min(), kInt32.max() + 1}});
    passes.push_back({.kind = Pass::Kind::kAddProducts, .place = kLowPlane});
  }
  passes.push_back(
      {.kind = Pass::Kind::kRowSteps, .tile = stencil.row_plan->uses_scratch() ? kScratch : kSums});
  return {std::move(passes)};
}

}  // namespace

Gathering gather_places(const Stencil& stencil) {
  if (stencil.row_plan) return gather_rows(stencil);
  Gathering gathering = gather_products(stencil);
  std::ranges::move(correct_by_column_sums(stencil), std::back_inserter(gathering.passes));
  return gathering;
}

}  // namespace vtakit::accel
