// How the array's sliding window covers a depthwise kernel. The window holds the last few inputs that were
// read, so an output reads only those of its taps that the output before it did not.
//
// Moving across a 3x3 kernel, a line's first output reads nine inputs, column by column, and each later one
// reads three. With a window of eight, the last of those steps multiplies eight taps, and the first the
// ninth. The other steps have weights of zero.
#pragma once

#include "compiler/vta/lower/stencil.h"
#include "compiler/vta/schedule/schedule.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// The taps of one instruction, in the order that they are read. A kernel is cut into bands if what two
// outputs share would not fit the window.
struct Band {
  int64_t length = 1;   // in the direction of the slide
  int64_t breadth = 1;  // the other way, which is read first
  int64_t advance = 1;  // how far along its length the next output's taps begin
  int64_t window = 1;

  int64_t taps() const { return length * breadth; }
  // The output before has read those ahead of this one.
  int64_t first_new_tap() const { return std::max<int64_t>(length - advance, 0) * breadth; }

  // Each WGT element serves a windowful of taps, counted from the last. It is used as tap `step_of` is read.
  int64_t elements() const { return element_of(0) + 1; }
  int64_t element_of(int64_t tap) const { return (taps() - 1 - tap) / window; }
  int64_t step_of(int64_t element) const { return std::max(taps() - 1 - element * window, first_new_tap()); }
};

class WindowWalk {
 public:
  // Nothing unless the config can slide over the stencil that way, and outputs share taps.
  static std::optional<WindowWalk> of(const Config& config, const Stencil& stencil, Slide slide);

  // Of a pair for height and width, the member in the direction of the slide and the other.
  template <typename T>
  std::pair<T, T> oriented(const T& y, const T& x) const {
    return slide_ == Slide::kDown ? std::pair{y, x} : std::pair{x, y};
  }

  // Those at the kernel's far edges may be smaller.
  Extent band_taps() const { return band_taps_; }
  Band band(Extent taps) const;
  int64_t bands() const;
  // With dilation, an output shares its taps with the one this far on. Each such chain is read in turn.
  int64_t period() const { return period_; }

  // The WGT elements of one block of channels: zeros, and then those of each band.
  int64_t elements() const { return 1 + bands() * band(band_taps_).elements(); }
  int64_t first_element(Extent first_tap) const;

  // For one block of a tile of outputs: the steps of all bands, and the micro-ops of the largest.
  int64_t steps(Extent pixels) const;
  int64_t micro_ops(Extent pixels) const { return line_steps(band(band_taps_), pixels); }

 private:
  int64_t line_steps(const Band& band, Extent pixels) const;

  Slide slide_ = Slide::kNone;
  Extent kernel_;
  Extent band_taps_;
  int64_t advance_ = 1;
  int64_t period_ = 1;
  int64_t window_ = 1;
};

}  // namespace vtakit::accel
