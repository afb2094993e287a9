// Places a Net, runs it under the verifier, and holds the result against the unplaced graph on the
// interpreter.
#pragma once

#include <functional>

#include "compiler/vta/partition/placement.h"
#include "net.h"

namespace vtakit::placement {

struct Outcome {
  Placement placement;
  std::vector<Tensor> outputs;
  // For each output, the largest difference from the interpreter. Where the interpreter goes on from an
  // output, it takes ours, so differences do not add up from one output to the next.
  std::vector<double> steps_apart;
  // For each output, the share of its elements that differ at all, and by more than a step.
  std::vector<double> share_unequal;
  std::vector<double> share_far;

  double worst_steps() const;
  int64_t launches() const { return std::ssize(placement.program.launches); }
  // Fails if there is none.
  const Row& row(const std::string& name) const;
  // Of the accelerator's layers, in order.
  std::vector<std::string> strategies() const;
};

Placement simplify_and_place(const Net& net, const Config& config, const Options& options = {});

// `after_launch` stands in for a faulty device: it may change the window.
using Tampering = std::function<void(const accel::Launch&, Bytes& window)>;
std::vector<Tensor> execute(const Placement& placement, const Config& config,
                            const std::vector<Tensor>& inputs, const Tampering& after_launch = {});

Outcome run(const Net& net, const Config& config = extended_config(), const Options& options = {});

uint64_t from_environment(const char* name, uint64_t fallback);

// A difference of n steps between rounded values, with room for the float32 that they are given in.
inline double steps(int count) { return count + 0.01; }

}  // namespace vtakit::placement
