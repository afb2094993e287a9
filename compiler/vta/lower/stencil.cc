#include "compiler/vta/lower/stencil.h"

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Those i in [0, count) for which start + i * step lies in `positions`. An empty result is {0, 0}.
Span indices_in(Span positions, int64_t start, int64_t step, int64_t count) {
  const Span indices =
      Span{-floor_div(start - positions.begin, step), -floor_div(start - positions.end, step)}.within(
          {0, count});
  return indices.empty() ? Span{} : indices;
}

}  // namespace

Span Slice::inside(int64_t size) const { return indices_in({0, size}, first, step, count); }

Span Axis::taps_in(Span positions, int64_t output) const {
  return indices_in(positions, position(output, 0), dilation, taps);
}

Span Axis::outputs_in(Span positions, int64_t tap) const {
  return indices_in(positions, position(0, tap), stride, outputs);
}

bool Axis::reads_padding() const {
  return taps > 0 && (origin < 0 || position(outputs - 1, taps - 1) >= inputs);
}

Axis Axis::at_outputs(int64_t tensor_size) const {
  return {.inputs = tensor_size, .outputs = outputs, .stride = output_step, .origin = first_output};
}

int Stencil::top_place() const {
  int top = 0;
  for (const Term& term : terms) top = std::max(top, term.planes() - 1 + term.weight_plane);
  return top;
}

Span Term::inputs_of(Span output_channels) const {
  const Span fed = output_channels.within(outputs);
  if (fed.empty()) return {};
  return {(fed.begin - outputs.begin) / group_outputs * group_inputs,
          ceil_div(fed.end - outputs.begin, group_outputs) * group_inputs};
}

}  // namespace vtakit::accel
