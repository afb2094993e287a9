#include "report/inference_time.h"

#include <algorithm>
#include <cmath>

namespace vtakit::explore {
namespace {

// To three significant digits, and never with an exponent.
std::string format_milliseconds(double milliseconds) {
  const int magnitude = milliseconds > 0 ? static_cast<int>(std::floor(std::log10(milliseconds))) : 2;
  return fmt::format("{:.{}f} ms", milliseconds, std::clamp(2 - magnitude, 0, 6));
}

}  // namespace

InferenceTime estimate_time(const runtime::Module& module, const HostRecord& host, const Config& config,
                            int64_t cycles) {
  InferenceTime time{.accelerator_ms = 1e-3 * static_cast<double>(cycles) / config.clock_mhz,
                     .is_lower_bound = host.work.is_lower_bound,
                     .host = host.processor};
  if (!uses_gpu(module)) {
    time.host_ms =
        host_milliseconds(host.work, host.processor, config.batch(), std::ssize(module.accelerator.launches));
  }
  return time;
}

std::string to_string(const InferenceTime& time) {
  const std::string accelerator = format_milliseconds(time.accelerator_ms) + " on the accelerator";
  if (!time.host_ms) return fmt::format("not estimated for a GPU; {}", accelerator);
  return fmt::format("{}{}, estimated: {} and {} on the host ({} x {} at {} MHz)",
                     time.is_lower_bound ? "at least " : "", format_milliseconds(*time.total_ms()),
                     accelerator, format_milliseconds(*time.host_ms), time.host.cores, time.host.name,
                     time.host.mhz);
}

}  // namespace vtakit::explore
