// The quantised model with a switch on each rounding. It is compiled once, and then tells what any subset of
// the roundings does to the outputs.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/quantize/rewrite.h"

namespace vtakit::quantize {

// The roundings that are on.
struct Setting {
  std::set<ValueId> tensors;
  std::set<ValueId> weights;  // By the result of the node that takes them; biases too.

  auto operator<=>(const Setting&) const = default;
};

Setting all_roundings(const Plan& plan);

class Switchboard {
 public:
  // `model` and `bench` must outlive it.
  Switchboard(const Calibrated& model, const Rewritten& rewritten, Bench& bench);

  // For each setting, the noise of the worst output on up to `most` samples.
  Reals noise(std::span<const Setting> settings, std::string_view pass, int64_t most);
  // On as many samples as each step of a search can afford.
  double noise(const Setting& setting);

 private:
  struct Switch {
    std::set<ValueId> Setting::* kind;
    ValueId id;
  };

  class Wiring;

  std::vector<Tensor> run(const Sample& sample, const Setting& setting, int lane);
  void run_exactly(std::span<const Sample> group);

  const Calibrated& model_;
  Bench& bench_;
  std::vector<Switch> switches_;  // The graph's inputs after the model's own.
  std::vector<ValueId> judged_;
  std::optional<Probe> probe_;
  std::map<Setting, double> searched_;
  std::map<int64_t, std::vector<Tensor>> exact_;  // The judged tensors with every switch off, by sample.
};

}  // namespace vtakit::quantize
