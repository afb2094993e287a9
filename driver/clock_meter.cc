#include "driver/clock_meter.h"

#include <chrono>
#include <thread>

#include "support/stopwatch.h"

namespace vtakit {
namespace {

constexpr double kFirstPauseSeconds = 2e-3;
constexpr double kWantedPrecision = 0.002;

// The cycle counter had this value at some time between the two.
struct CounterSample {
  double before_seconds;
  uint32_t cycles;
  double after_seconds;
};

}  // namespace

ClockBounds measure_clock(RegisterPort& port) {
  const Stopwatch stopwatch;
  const auto sample = [&] {
    return CounterSample{stopwatch.seconds(), port.read(Register::kCounters + 2 * kCycleCounter),
                         stopwatch.seconds()};
  };
  // The first read may wait behind the launch's writes.
  sample();
  const CounterSample first = sample();
  for (double pause_seconds = kFirstPauseSeconds;; pause_seconds *= 2) {
    std::this_thread::sleep_for(std::chrono::duration<double>(pause_seconds));
    const CounterSample last = sample();
    const double megacycles = 1e-6 * (last.cycles - first.cycles);
    const ClockBounds bounds{megacycles / (last.after_seconds - first.before_seconds),
                             megacycles / (last.before_seconds - first.after_seconds)};
    const bool is_precise = bounds.high_mhz - bounds.low_mhz <= kWantedPrecision * bounds.low_mhz;
    if (is_precise || last.after_seconds + 2 * pause_seconds > kLongestClockMeasurementSeconds - 1)
      return bounds;
  }
}

}  // namespace vtakit
