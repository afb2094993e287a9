#include "compiler/vta/schedule/window_walk.h"

#include <numeric>

#include "hardware/isa/array_mode.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Each band takes an instruction and weights of its own, so past this a kernel gains little.
constexpr int64_t kMaxSlidingTaps = 1024;

bool can_slide_over(const Config& config, const Stencil& stencil) {
  const auto is_depthwise = [&](const Term& term) {
    return term.depthwise && term.outputs == Span{0, stencil.output.channels};
  };
  const auto is_whole_kernel = [](const std::vector<Axis>& phases) {
    return phases.size() == 1 && phases[0].output_step == 1;
  };
  return config.extensions.sliding_window && window_taps(config.block_in()) > 1 && !stencil.maximum &&
         stencil.kernel.area() <= kMaxSlidingTaps && is_whole_kernel(stencil.rows) &&
         is_whole_kernel(stencil.columns) && std::ranges::all_of(stencil.terms, is_depthwise);
}

}  // namespace

std::optional<WindowWalk> WindowWalk::of(const Config& config, const Stencil& stencil, Slide slide) {
  if (slide == Slide::kNone || !can_slide_over(config, stencil)) return {};
  WindowWalk walk;
  walk.slide_ = slide;
  const auto [along, other] = walk.oriented(stencil.rows[0], stencil.columns[0]);
  const int64_t common = std::gcd(along.stride, along.dilation);
  walk.advance_ = along.stride / common;
  walk.period_ = along.dilation / common;
  if (walk.advance_ >= along.taps || walk.period_ >= along.outputs) return {};

  walk.window_ = window_taps(config.block_in());
  walk.kernel_ = stencil.kernel;
  const int64_t length = std::min(along.taps, walk.advance_ + walk.window_ - 1);
  const auto [y, x] =
      walk.oriented(length, std::min(other.taps, (walk.window_ - 1) / (length - walk.advance_)));
  walk.band_taps_ = {y, x};
  return walk;
}

Band WindowWalk::band(Extent taps) const {
  const auto [length, breadth] = oriented(taps.y, taps.x);
  return {length, breadth, advance_, window_};
}

int64_t WindowWalk::bands() const {
  return ceil_div(kernel_.y, band_taps_.y) * ceil_div(kernel_.x, band_taps_.x);
}

int64_t WindowWalk::first_element(Extent first_tap) const {
  const int64_t index =
      first_tap.y / band_taps_.y * ceil_div(kernel_.x, band_taps_.x) + first_tap.x / band_taps_.x;
  return 1 + index * band(band_taps_).elements();
}

int64_t WindowWalk::steps(Extent pixels) const {
  int64_t steps = 0;
  for (const Span rows : Span{0, kernel_.y}.pieces(band_taps_.y)) {
    for (const Span columns : Span{0, kernel_.x}.pieces(band_taps_.x))
      steps += line_steps(band({rows.size(), columns.size()}), pixels);
  }
  return steps * oriented(pixels.y, pixels.x).second;
}

int64_t WindowWalk::line_steps(const Band& band, Extent pixels) const {
  const int64_t outputs = oriented(pixels.y, pixels.x).first;
  return outputs * (band.taps() - band.first_new_tap()) + std::min(outputs, period_) * band.first_new_tap();
}

}  // namespace vtakit::accel
