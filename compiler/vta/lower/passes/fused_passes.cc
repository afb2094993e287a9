#include "compiler/vta/lower/passes/fused_passes.h"

#include "hardware/isa/array_mode.h"

namespace vtakit::accel {
namespace {

bool every_output_has_a_tap(const Axis& axis) {
  if (!axis.reads_padding()) return axis.taps > 0;
  for (int64_t output = 0; output < axis.outputs; ++output) {
    if (axis.taps_in({0, axis.inputs}, output).empty()) return false;
  }
  return true;
}

// Only a row that the array writes can be requantised there, however the schedule pads.
bool products_reach_every_output(const Stencil& stencil, int place) {
  int64_t reached = 0;
  for (const Term& term : stencil.terms) {
    if (term.has_place(place) && term.outputs.begin <= reached) reached = std::max(reached, term.outputs.end);
  }
  return reached == stencil.output.channels && !stencil.maximum_on_alu() &&
         std::ranges::all_of(stencil.rows, every_output_has_a_tap) &&
         std::ranges::all_of(stencil.columns, every_output_has_a_tap);
}

// Whether the array has just written all of the tile that the pass at `index` works on.
bool directly_follows_products(const Stencil& stencil, const Passes& passes, size_t index) {
  const Pass& pass = passes[index];
  if (pass.follows_products && stencil.runtime_corrections) return false;
  if (index == 0) return pass.tile == kSums && products_reach_every_output(stencil, stencil.top_place());
  const Pass& before = passes[index - 1];
  return before.tile == pass.tile &&
         (before.kind == Pass::Kind::kAddResidual ||
          (before.kind == Pass::Kind::kAddProducts && products_reach_every_output(stencil, before.place)));
}

bool runs(const Pass& pass, AluOp operation) {
  return pass.kind == Pass::Kind::kAlu && pass.operation == operation;
}

// The sums keep within kSumLimit as they move up a place, so that REQUANT saturates makes no difference.
void turn_left_shift_into_requant(Pass& pass) {
  const size_t lanes = pass.operands[0].size();
  const int bits = -pass.operands[0][0];
  if (bits <= 0) return;
  pass.operands = {std::vector<int32_t>(lanes), std::vector(lanes, scale_word(1 << bits, 0))};
  pass.operation = AluOp::kRequant;
  pass.clamp = {kInt32.min(), kInt32.max() + 1};
}

// ADD 0, MUL by signs and REQUANT are one REQUANT, since (sign * x + bias) * m = (x + sign * bias) * sign *
// m.
void merge_signs(Passes& passes, size_t index) {
  if (index + 2 >= passes.size() || !runs(passes[index + 1], AluOp::kMul) ||
      !runs(passes[index + 2], AluOp::kRequant)) {
    return;
  }
  const Pass& add = passes[index];
  const std::vector<int32_t>& signs = passes[index + 1].operands[0];
  Pass& requant = passes[index + 2];
  if (passes[index + 1].tile != add.tile || requant.tile != add.tile ||
      std::ranges::any_of(add.operands[0], [](int32_t it) { return it != 0; }) ||
      std::ranges::any_of(signs, [](int32_t it) { return it != 1 && it != -1; })) {
    return;
  }
  for (size_t lane = 0; lane < signs.size(); ++lane) {
    int32_t& word = requant.operands[1][lane];
    requant.operands[0][lane] *= signs[lane];
    word = scale_word(signs[lane] * (word & ((1 << kRequantMultiplierBits) - 1)),
                      word >> kRequantMultiplierBits);
  }
  requant.zero_point_multiples = add.zero_point_multiples;
  requant.follows_products = add.follows_products;
  passes.erase(passes.begin() + index, passes.begin() + index + 2);
}

}  // namespace

void fuse_with_products(const Stencil& stencil, Passes& passes) {
  bool gathers_places = true;
  for (size_t index = 0; index < passes.size(); ++index) {
    gathers_places &= !passes[index].follows_products;
    if (passes[index].kind != Pass::Kind::kAlu || !directly_follows_products(stencil, passes, index))
      continue;
    if (gathers_places && runs(passes[index], AluOp::kShr)) turn_left_shift_into_requant(passes[index]);
    if (runs(passes[index], AluOp::kAdd)) merge_signs(passes, index);
    passes[index].fused = runs(passes[index], AluOp::kRequant);
  }
}

}  // namespace vtakit::accel
