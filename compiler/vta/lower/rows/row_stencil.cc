#include "compiler/vta/lower/rows/row_stencil.h"

#include "compiler/vta/lower/stencil_parts.h"

namespace vtakit::accel {

void check_rows(const LayerContext& context) {
  constexpr int64_t kMaxLength = 1 << 14;
  const Extensions& extensions = context.config.extensions;
  if (!extensions.reduce) throw Refusal{lacks_extension("reduce")};
  if (!extensions.requantize) throw Refusal{lacks_extension("requantize")};
  if (!extensions.interpolate) throw Refusal{lacks_extension("interpolate")};
  refuse_unless(context.input().channels <= kMaxLength,
                "it runs along {} elements, past the accelerator's {}", context.input().channels, kMaxLength);
}

Term stored_integers(const LayerContext& context, const Operand& operand, int8_t weight) {
  Term term = identity_term(context, operand);
  term.zero_point = plane_origin(term.input_type);
  term.uniform_weight = weight;
  use_depthwise_mode(context.config, term);
  return term;
}

Stencil row_stencil(const LayerContext& context, Term input, RowPlan plan, Span results, Affine meaning) {
  Stencil stencil = sliding_stencil(context, {});
  stencil.terms = {std::move(input)};
  stencil.row_plan = std::make_shared<const RowPlan>(std::move(plan));
  stencil.sum_range = results;
  stencil.affine.assign(stencil.output.channels, meaning);
  return stencil;
}

}  // namespace vtakit::accel
