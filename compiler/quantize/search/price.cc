#include "compiler/quantize/search/price.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/pipeline/compile.h"

namespace vtakit::quantize {
namespace {

int64_t count_cycles(const Calibrated& model, const Widths& widths, const Bench& bench) {
  Graph graph = with_sizes_of(bench.first_sample(), rewrite(model, widths).graph);
  simplify(graph);
  const placement::Placement placed = placement::place(std::move(graph), bench.options().config);
  int64_t cycles = 0;
  for (const auto& launch : placed.program.launches) cycles += launch.cycles;
  return cycles;
}

}  // namespace

void describe_widths(const Calibrated& model, std::span<const Tried> tried, const Tried& chosen, Bench& bench,
                     Result& result) {
  if (!bench.options().price_search && tried.size() > 1) tried = tried.first(1);
  std::vector<Tried> points(tried.begin(), tried.end());
  std::erase_if(points, [&](const Tried& point) { return point.widths == chosen.widths; });
  points.push_back(chosen);

  result.tensors = std::ssize(model.plan.activations);
  result.search.resize(points.size());
  // One alone has nothing to be compared with, and compiling will give its cycles.
  const bool wants_cycles = points.size() > 1 || bench.options().price_search;
  bench.in_parallel(points.size(), [&](size_t index, int /*lane*/) {
    const Widths& widths = points[index].widths;
    const auto is_wide = [&](const auto& entry) {
      return widths.activation_bits(model.plan, entry.first) == 16;
    };
    result.search[index] = {.wide_tensors = std::ranges::count_if(model.plan.activations, is_wide),
                            .narrow_weights = std::ssize(widths.narrow_weights),
                            .output_db = to_decibels(points[index].noise)};
    if (wants_cycles) result.search[index].cycles = count_cycles(model, widths, bench);
  });
}

}  // namespace vtakit::quantize
