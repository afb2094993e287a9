#include "compiler/vta/schedule/parameters.h"

#include <numeric>

namespace vtakit::accel {
namespace {

std::vector<Region> regions_of(const Axis& axis, bool taps_matter) {
  if (axis.outputs > 0 && !axis.counted && !(taps_matter && axis.reads_padding()))
    return {{{0, axis.outputs}, {0, axis.taps}, 0}};
  std::vector<Region> regions;
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const Span taps = taps_matter ? axis.taps_in({0, axis.inputs}, output) : Span{0, axis.taps};
    const int64_t counted = axis.counted ? axis.taps_in(*axis.counted, output).size() : 0;
    if (regions.empty() || regions.back().taps != taps || regions.back().counted_taps != counted) {
      regions.push_back({{output, output}, taps, counted});
    }
    ++regions.back().outputs.end;
  }
  return regions;
}

void subtract_wrapping(std::vector<int32_t>& values, const int32_t* amounts, int64_t multiple) {
  for (int32_t& value : values) value = static_cast<int32_t>(value - multiple * *amounts++);
}

void classify(OperandTable& table) {
  for (size_t i = 0; i < table.values.size(); ++i) {
    const std::vector<int32_t>& values = table.values[i];
    table.by_region |= values != table.values[i % table.width];
    table.by_channel |= std::ranges::count(values, values[0]) != std::ssize(values);
  }
  const int32_t first = table.values[0][0];
  if (!table.by_region && !table.by_channel && table.width == 1 && first == static_cast<int16_t>(first)) {
    table.immediate = first;
  }
}

}  // namespace

ZeroPointSums zero_point_sums(const Stencil& stencil) {
  const int64_t taps = stencil.kernel.area();
  const int64_t channels = stencil.output.channels;
  ZeroPointSums sums;
  for (const Term& term : stencil.terms) {
    if (!term.has_zero_point()) continue;
    for (int plane = 0; plane < term.planes(); ++plane) sums[plane].resize(taps * channels);
    const int8_t* weights = term.weights.get();
    for (int64_t channel = term.outputs.begin; channel < term.outputs.end; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        auto sum = static_cast<int32_t>(term.uniform_weight * term.group_inputs);
        if (weights != nullptr) {
          sum = std::accumulate(weights, weights + term.group_inputs, 0);
          weights += term.group_inputs;
        }
        for (int plane = 0; plane < term.planes(); ++plane)
          sums[plane][tap * channels + channel] += sum * term.zero_point_in(plane);
      }
    }
  }
  return sums;
}

Parameters tabulate(const LayerPlan& plan, const ZeroPointSums& zero_point_sums, const Axis& rows,
                    const Axis& columns, Padding padding) {
  const Stencil& stencil = plan.stencil;
  const int64_t channels = stencil.output.channels;
  // A fused pass goes with the last of an output's taps.
  const bool taps_matter =
      padding == Padding::kSkip && (std::ranges::any_of(stencil.terms, &Term::has_zero_point) ||
                                    std::ranges::any_of(plan.epilogue.passes, &Pass::fused));
  Parameters parameters{regions_of(rows, taps_matter), regions_of(columns, taps_matter)};

  const auto operands = [&](const Pass& pass, const std::vector<int32_t>& lanes, const Region& y,
                            const Region& x) {
    const auto divisor = std::ranges::lower_bound(stencil.divisors, y.counted_taps * x.counted_taps);
    const auto first = lanes.begin() + (divisor - stencil.divisors.begin()) * channels;
    std::vector<int32_t> values(first, first + channels);
    if (&lanes != pass.operands.data()) return values;
    for (size_t plane = 0; plane < zero_point_sums.size(); ++plane) {
      const int32_t multiple = pass.zero_point_multiples[plane];
      if (multiple == 0 || zero_point_sums[plane].empty()) continue;
      for (int64_t ty = y.taps.begin; ty < y.taps.end; ++ty) {
        for (int64_t tx = x.taps.begin; tx < x.taps.end; ++tx) {
          const int64_t tap = rows.weight_index(ty) * stencil.kernel.x + columns.weight_index(tx);
          subtract_wrapping(values, &zero_point_sums[plane][tap * channels], multiple);
        }
      }
    }
    return values;
  };
  for (const Pass& pass : plan.epilogue.passes) {
    OperandTable& table = parameters.tables.emplace_back(
        OperandTable{.in_scale = pass.fused, .width = std::ssize(pass.operands)});
    if (pass.operands.empty()) continue;
    for (const Region& y : parameters.rows) {
      for (const Region& x : parameters.columns) {
        for (const auto& lanes : pass.operands) table.values.push_back(operands(pass, lanes, y, x));
      }
    }
    classify(table);
  }
  return parameters;
}

}  // namespace vtakit::accel
