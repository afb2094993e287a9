// The strategies that only move values through the array, and leave all arithmetic to the epilogue.
#include "compiler/vta/lower/stencil_parts.h"

namespace vtakit::accel {
namespace {

// Gives the stencil a term for each input, which copies it to the channels after those of the input before.
Stencil with_copies(const LayerContext& context, Stencil stencil) {
  for (const Operand& operand : context.layer.inputs) {
    const Term& term =
        stencil.terms.emplace_back(identity_term(context, operand, std::ssize(stencil.affine)));
    stencil.affine.insert(stencil.affine.end(), term.input_channels, {operand.quantization.scale});
    const Span inputs = centred_range(context.activations.at(operand.id).type, term.zero_point);
    stencil.sum_range = {std::min(stencil.sum_range.begin, inputs.begin),
                         std::max(stencil.sum_range.end, inputs.end)};
  }
  return with_depthwise_mode(context.config, std::move(stencil));
}

std::optional<Reason> why_not_elementwise(const LayerContext& context) {
  return reason_unless(context.core<Concat>() != nullptr && context.layer.inputs.size() == 1,
                       "it is not element-wise");
}

std::optional<Reason> why_not_concat(const LayerContext& context) {
  return reason_unless(context.core<Concat>() != nullptr, "it is not a concatenation");
}

std::optional<Reason> why_not_upsample(const LayerContext& context) {
  return reason_unless(context.core<Upsample>() != nullptr, "it is not an enlargement");
}

Stencil lower_copy(const LayerContext& context) { return with_copies(context, sliding_stencil(context, {})); }

// A transposed convolution whose windows do not overlap: each phase copies the input.
Stencil lower_upsample(const LayerContext& context) {
  const Extent factor = context.core<Upsample>()->factor;
  return with_copies(context, transposed_stencil(context, {.kernel = factor, .stride = factor}));
}

}  // namespace

const Strategy kElementwiseStrategy{"elementwise", why_not_elementwise, lower_copy};
const Strategy kConcatStrategy{"concat", why_not_concat, lower_copy};
const Strategy kUpsampleStrategy{"upsample", why_not_upsample, lower_upsample};

}  // namespace vtakit::accel
