// Measures the accelerator's clock against the host's.
#pragma once

#include "driver/register_driver.h"

namespace vtakit {

// The true rate lies between the two, however late the host's reads were.
struct ClockBounds {
  double low_mhz = 0;
  double high_mhz = 0;
};

// A launch must be running, and go on for kLongestClockMeasurementSeconds.
ClockBounds measure_clock(RegisterPort& port);

inline constexpr int kLongestClockMeasurementSeconds = 4;

}  // namespace vtakit
