// The time of one inference on a board: the accelerator's cycles at its clock, and the host's share.
#pragma once

#include <optional>
#include <string>

#include "compiler/pipeline/host_record.h"

namespace vtakit::explore {

// For one hardware batch. Host and accelerator take turns, so their times add.
struct InferenceTime {
  double accelerator_ms = 0;
  std::optional<double> host_ms;  // None where layers run on a GPU, of which there is no model.
  bool is_lower_bound = false;    // as HostWork's
  HostProcessor host;

  std::optional<double> total_ms() const {
    return host_ms ? std::optional(accelerator_ms + *host_ms) : std::nullopt;
  }
};

// `config` may differ from the module's own in speed, and `cycles` are those on it.
InferenceTime estimate_time(const runtime::Module& module, const HostRecord& host, const Config& config,
                            int64_t cycles);

// "229 ms, estimated: 65.0 ms on the accelerator and 164 ms on the host (2 x Cortex-A9 at 650 MHz)"
std::string to_string(const InferenceTime& time);

}  // namespace vtakit::explore
