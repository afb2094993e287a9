// Measures what each rounding alone does to the outputs.
#pragma once

#include <map>

#include "compiler/quantize/quality/roundings.h"
#include "compiler/quantize/quality/switchboard.h"

namespace vtakit::quantize {

// What a node costs the host, in multiply-adds or their like.
double host_work(const Graph& graph, const Node& node);

// On how many samples, from `least` to `most`, the graph can be run `runs` times each in some seconds.
int64_t affordable_samples(const Graph& graph, int64_t runs, int64_t least, int64_t most);

class Harms {
 public:
  // The roundings whose harm is not known for the grids that they have now.
  std::vector<Rounding> unmeasured(std::span<const Rounding> roundings, const Calibration& calibration) const;

  void measure(const Graph& graph, std::span<const Rounding> roundings, const Calibration& calibration,
               Switchboard& switchboard);

  // The noise of the worst output. That of small roundings adds up.
  double of(const Rounding& rounding) const {
    return rounding.is_exact ? 0 : known_.at(rounding.tensor).noise;
  }

 private:
  struct Harm {
    float scale;
    double noise;
  };

  std::map<ValueId, Harm> known_;
};

}  // namespace vtakit::quantize
