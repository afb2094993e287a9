// --verify: holds each layer of a shipped instruction stream to the arithmetic contract.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "compiler/vta/ir/contract.h"
#include "hardware/config/config.h"

namespace vtakit::stored {

struct Manifest;

class Verifier {
 public:
  // Fails unless `section` is a serialised Manifest.
  Verifier(const Config& config, std::span<const std::byte> section);

  // `before` is a copy of the window as the launch found it, which this call uses up; `after` is the window
  // as the device left it. The first `samples` rows of the hardware's batch hold samples.
  //
  // Runs the launch on the behavioural simulator with the race check, compares each layer with the exact
  // result of the inputs that it had there, and compares the outputs with those in `after`. Raises an Error
  // that names the layer, or returns the worst errors. Threads may share a Verifier.
  accel::WorstErrors check_launch(int index, std::span<std::byte> before, std::span<const std::byte> after,
                                  int samples) const;

 private:
  Config config_;
  std::shared_ptr<const Manifest> manifest_;
};

}  // namespace vtakit::stored
