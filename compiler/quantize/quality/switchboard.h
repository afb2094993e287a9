// The quantised model with a switch on each rounding. It is compiled once, and then tells what any subset of
// the roundings does to the outputs.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/quantize/probe.h"
#include "compiler/quantize/quality/yardstick.h"
#include "compiler/quantize/rewrite.h"

namespace vtakit::quantize {

// The roundings that are on.
struct Setting {
  std::set<ValueId> tensors;
  std::set<ValueId> weights;  // By the result of the node that takes them; biases too.
};

class Switchboard {
 public:
  // `exact` has the sizes of the samples. The other arguments must outlive the switchboard.
  Switchboard(const Graph& exact, const Rewritten& rewritten, const Yardstick& yardstick,
              const Dataset& samples, const Options& options);

  // For each setting, the noise of the worst output on up to `most` samples.
  Reals noise(std::span<const Setting> settings, std::string_view pass, int64_t most);

 private:
  struct Switch {
    std::set<ValueId> Setting::* kind;
    ValueId id;
  };

  class Wiring;

  const Yardstick& yardstick_;
  const Dataset& samples_;
  const Options& options_;
  std::vector<Switch> switches_;  // The graph's inputs after the model's own.
  std::vector<ValueId> judged_;
  std::optional<Probe> probe_;
};

}  // namespace vtakit::quantize
