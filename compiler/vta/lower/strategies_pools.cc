// The strategies for pools. Each tap passes through the array, with a weight of one.
#include <set>

#include "compiler/vta/lower/stencil_parts.h"

namespace vtakit::accel {
namespace {

bool is_pool(const LayerContext& context, Pool::Kind kind) {
  return context.core<Pool>() != nullptr && context.core<Pool>()->kind == kind;
}

std::optional<Reason> why_not_max_pool(const LayerContext& context) {
  return reason_unless(is_pool(context, Pool::Kind::kMax), "it is not a max pool");
}

std::optional<Reason> why_not_average_pool(const LayerContext& context) {
  return reason_unless(is_pool(context, Pool::Kind::kAverage), "it is not an average pool");
}

Stencil pool_stencil(const LayerContext& context) {
  Stencil stencil = sliding_stencil(context, context.core<Pool>()->window);
  stencil.terms = {identity_term(context, context.layer.inputs[0])};
  return with_depthwise_mode(context.config, std::move(stencil));
}

// The maximum is taken of the stored values, and the zero point comes off afterwards.
Stencil lower_max_pool(const LayerContext& context) {
  const auto [scale, zero_point] = context.input_quantization();
  Stencil stencil = pool_stencil(context);
  stencil.maximum = true;
  // The array compares what one step gives, which must be the whole value.
  const Config& config = context.config;
  stencil.maximum_in_array =
      config.extensions.max_mode && !is_wide(context.input().type) && config.block_in() >= config.block_out();
  const int origin = plane_origin(context.input().type);
  stencil.terms[0].zero_point = origin;
  stencil.sum_range = centred_range(context.input().type, origin);
  stencil.affine.assign(stencil.output.channels, {scale, (origin - zero_point) * scale});
  return stencil;
}

// Marks the positions that count towards the divisor, and returns the numbers of them that windows have.
std::set<int64_t> count_taps(Axis& axis, bool count_padding, int64_t pad_after) {
  axis.counted = count_padding ? Span{axis.origin, axis.inputs + pad_after} : Span{0, axis.inputs};
  std::set<int64_t> counts;
  for (int64_t output = 0; output < axis.outputs; ++output)
    counts.insert(axis.taps_in(*axis.counted, output).size());
  return counts;
}

// The division is part of the scale, so each divisor has scales of its own.
Stencil lower_average_pool(const LayerContext& context) {
  const Pool& pool = *context.core<Pool>();
  const auto [scale, zero_point] = context.input_quantization();
  Stencil stencil = pool_stencil(context);

  std::set<int64_t> divisors;
  const std::set<int64_t> column_counts =
      count_taps(stencil.columns[0], pool.count_padding, pool.pad_after.x);
  for (const int64_t rows : count_taps(stencil.rows[0], pool.count_padding, pool.pad_after.y)) {
    for (const int64_t columns : column_counts) divisors.insert(rows * columns);
  }
  refuse_unless(!divisors.contains(0),
                "one of its windows lies wholly in the padding, and so has no average");
  stencil.divisors.assign(divisors.begin(), divisors.end());
  for (const int64_t divisor : divisors) {
    stencil.affine.insert(stencil.affine.end(), stencil.output.channels,
                          {scale / static_cast<double>(divisor)});
  }

  const int64_t taps = pool.window.kernel.area();
  const Span inputs = centred_range(context.input().type, zero_point);
  bound_sums(stencil, taps * (inputs.size() - 1));
  stencil.sum_range = stencil.sum_range.within({taps * inputs.begin, taps * (inputs.end - 1) + 1});
  return stencil;
}

}  // namespace

const Strategy kMaxPoolStrategy{"max_pool", why_not_max_pool, lower_max_pool};
const Strategy kAveragePoolStrategy{"average_pool", why_not_average_pool, lower_average_pool};

}  // namespace vtakit::accel
