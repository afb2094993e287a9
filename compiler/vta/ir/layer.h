// The layer IR: what the accelerator is asked to compute, said without regard to graphs or to the hardware.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/vta/ir/shared_weights.h"
#include "compiler/vta/ir/stage.h"

namespace vtakit::accel {

// Output position p reads the inputs at p * stride + tap * dilation - pad_before. The output's size implies
// the padding after.
struct Window {
  Extent kernel;
  Extent stride;
  Extent dilation;
  Extent pad_before{0, 0};
};

// Convolution; a dense layer is one with a 1x1 kernel. Padding is real zero.
struct Conv {
  Window window;
  int64_t groups = 1;
  // Input position p adds to the outputs at p * stride + tap * dilation - pad_before.
  bool transposed = false;
  SharedWeights weights;  // [output channel][kernel y][kernel x][input channel of the group]
  std::vector<Quantization> weight_quantization;  // for each output channel
  std::vector<double> bias;                       // real, for each output channel
};

// For each image, inputs[0] (width 1) times a matrix that is known only at run time. The host packs that
// matrix, and computes its part of the zero-point correction.
struct MatMul {
  // [images][column block][row block][block out][block in], filled up with zeros. Its Activation is
  // images x (column blocks * row blocks) x 1 x (block out * block in).
  Operand packed_matrix;
  // int32 [images][columns, filled up to block out]: (plane origin - zero point) of inputs[0] * sum over the
  // column of (stored - the matrix's zero point), without the low bits that the sums drop. Its Activation is
  // images x 1 x 1 x (4 * filled columns).
  ActivationId corrections = 0;
};

// The same product by a matrix that is an activation like any other, of width 1.
struct GatheredMatMul {
  Operand matrix;
  // Whether its pixels are the matrix's columns, as attention's keys are, or else its rows. Channels past
  // the left side's must then hold the plane origin.
  bool transposed = false;
  // A constant with one pixel of ones for each image, if the left side has a zero point. It sums the columns.
  std::optional<ActivationId> ones;
};

struct Pool {
  enum class Kind : uint8_t { kMax, kAverage };
  Kind kind = Kind::kMax;
  Window window;
  // An average that counts padding counts this much of it after the input, and none beyond.
  bool count_padding = false;
  Extent pad_after{0, 0};
};

// The inputs' channels, one after another. With one input this is the identity, which leaves the work to the
// stages: Add, Relu, Clip, LeakyRelu, a table, a change of scale.
struct Concat {};

// Nearest-neighbour enlargement by whole factors.
struct Upsample {
  Extent factor;
};

// Each output is the input at some position, and between two pixels their linear mix.
struct Resample {
  // The limit of the two denominators' product.
  static constexpr int64_t kFinest = 1 << 14;

  // Output p lies at the input position sources[p] / denominator, which is inside the input.
  struct Line {
    std::vector<int64_t> sources;
    int64_t denominator = 1;
  };
  Line rows;
  Line columns;
};

// exp(x) over the sum of those along the channels.
struct Softmax {
  // It is added to the input first, and has the same channels.
  struct Mask {
    Operand values;
    std::vector<int32_t> pixels;  // the one that each pixel of the input takes
  };
  std::optional<Mask> mask;
};

// x / sqrt(mean(x^2) + epsilon) along the channels, or zero where that divisor is.
struct Normalize {
  bool centred = true;  // Their mean is taken off first.
  double epsilon = 0;
};

// What a layer computes from its inputs: a real number for each element of its output.
using Core = std::variant<Conv, MatMul, Pool, Concat, Upsample, GatheredMatMul, Resample, Softmax, Normalize>;

// Whether each result depends on all the channels of its pixel, and not linearly.
inline bool works_on_rows(const Core& core) {
  return std::holds_alternative<Softmax>(core) || std::holds_alternative<Normalize>(core);
}

struct Layer {
  std::string name;  // unique: schedules and pins refer to it
  Core core;
  std::vector<Operand> inputs;  // one, except for Concat
  // The epilogue. It ends in integers of the output's type.
  std::vector<Stage> stages;
  ActivationId output = 0;
};

// The first and the last of the layer's Quantize stages.
const Quantize& first_rounding(const Layer& layer);
const Quantize& last_rounding(const Layer& layer);

// Of the widest activation that the layer reads, writes or rounds to on the way.
int activation_bits(const std::vector<Activation>& activations, const Layer& layer);

// Once for each time that the layer reads one.
std::vector<ActivationId> activations_read(const Layer& layer);

// Layers that run in one launch, in order. The host writes `inputs` before it and reads `outputs` after it.
// Both are wholes. Nothing else stays on the device from one launch to the next. A whole may have several
// writers, each of a part.
struct Segment {
  std::vector<Layer> layers;
  std::vector<ActivationId> inputs;
  std::vector<ActivationId> outputs;
};

struct Network {
  std::vector<Activation> activations;
  std::vector<Segment> segments;
  // The wholes that are known when compiling, as [pixel][channel]. Any launch may read them.
  std::map<ActivationId, std::vector<int32_t>> constants;
};

}  // namespace vtakit::accel
