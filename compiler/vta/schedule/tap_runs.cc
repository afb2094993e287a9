#include "compiler/vta/schedule/tap_runs.h"

namespace vtakit::accel {
namespace {

void append_runs(const ChunkAxis& chunk, const TapGroup& group, int64_t region, std::vector<TapRun>& runs) {
  const Axis& axis = chunk.axis;
  const Slice loaded = chunk.inputs();
  for (const Span piece : group.taps.within(chunk.taps).pieces(chunk.most_taps)) {
    runs.push_back({.axis = {.outputs = group.outputs.shifted(-chunk.outputs.begin),
                             .taps = piece.shifted(-chunk.taps.begin),
                             .first_input = (axis.position(group.outputs.begin, piece.begin) - loaded.first) /
                                            loaded.step,
                             .stride = axis.stride / loaded.step,
                             .dilation = axis.dilation / loaded.step},
                    .region = region,
                    .is_first = piece.begin == group.taps.begin,
                    .is_last = piece.end == group.taps.end});
  }
}

}  // namespace

Slice ChunkAxis::inputs() const {
  const Slice slice = input_slice(axis, outputs, taps);
  if (padding == Padding::kFill) return slice;
  const Span kept = slice.inside(axis.inputs);
  return {slice.at(kept.begin), slice.step, kept.size()};
}

std::vector<TapRun> ChunkAxis::runs_by_tap() const {
  std::vector<TapRun> runs;
  for (const TapGroup& group : group_taps(axis, outputs, taps, padding)) append_runs(*this, group, 0, runs);
  for (TapRun& run : runs) run.is_first = run.is_last = false;
  std::ranges::stable_partition(runs,
                                [&](const TapRun& run) { return run.axis.outputs.size() == outputs.size(); });
  return runs;
}

std::vector<TapRun> ChunkAxis::runs_by_region(const std::vector<Region>& regions) const {
  std::vector<TapRun> runs;
  for (int64_t region = 0; region < std::ssize(regions); ++region) {
    const Span part = regions[region].outputs.within(outputs);
    if (part.empty()) continue;
    const Span reaching =
        padding == Padding::kFill ? Span{0, axis.taps} : axis.taps_in({0, axis.inputs}, part.begin);
    append_runs(*this, {reaching, part}, region, runs);
  }
  std::ranges::stable_sort(runs, {}, [](const TapRun& run) { return run.axis.outputs.size(); });
  return runs;
}

}  // namespace vtakit::accel
