// Seeded networks for the accelerator back end, and a way to run and check them.
#pragma once

#include <random>

#include "compiler/vta/emit/program.h"
#include "hardware/isa/isa.h"

namespace vtakit::accel {

// Of the first launch.
std::vector<Instruction> instructions_of(const Config& config, const Program& program);

// Builds one launch. Each method appends a layer with scales that keep its results spread over the range of
// their type.
class NetworkMaker {
 public:
  NetworkMaker(const Config& config, uint64_t seed) : config_(config), random_(seed) {
    network.segments.emplace_back();
  }

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  double log_uniform(double low, double high);
  bool one_in(int64_t n) { return between(1, n) == 1; }

  // A random type if `mixes_widths` is set, and otherwise i8.
  IntType pick_type() { return mixes_widths && !one_in(3) ? kInt16 : kInt8; }
  // The scale that it would have in 8 bits.
  double byte_step(const Operand& x) const {
    return x.quantization.scale * steps_per_byte_step(shape_of(x).type);
  }
  static int steps_per_byte_step(IntType type) { return static_cast<int>(type.count() / kInt8.count()); }
  Quantization quantization(double byte_step, IntType type);

  Operand input(const Activation& shape);
  Operand conv(const Operand& x, int64_t channels, const Window& window, Extent pad_after = {0, 0},
               int64_t groups = 1);
  Operand transposed_conv(const Operand& x, int64_t channels, const Window& window, int64_t groups = 1);
  Operand matmul(const Operand& x, int64_t columns);
  Operand pool(const Operand& x, const Pool& pool);
  Operand concat(const std::vector<Operand>& parts);
  Operand upsample(const Operand& x, Extent factor);

  Layer& last() { return network.segments[0].layers.back(); }
  Activation shape_of(const Operand& x) const { return network.activations[x.id]; }

  // Compiles the network, runs it with the race check on random inputs, and checks each layer of each batch
  // row against the CPU. Returns the first fault, or "".
  std::string run_and_check(const Overrides& overrides = {});

  bool mixes_widths = false;
  Network network;
  Program program;
  std::vector<int8_t>
      result;  // the last layer's, for the first sample, without the channels that fill a block

 private:
  Conv random_conv(const Activation& input, int64_t channels, const Window& window, int64_t groups,
                   double* spread);
  Operand add_layer(Core core, std::vector<Operand> inputs, Activation output, double scale);

  Config config_;
  std::mt19937_64 random_;
  std::map<ActivationId, std::vector<int8_t>> fixed_inputs_;
};

}  // namespace vtakit::accel
