// What the accelerator is asked to compute: int8 layers, said without regard to graphs or to the hardware.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/vta/ir/shared_weights.h"

namespace vtakit::accel {

// Sizes, steps and offsets along height and width.
struct Extent {
  int64_t y = 1;
  int64_t x = 1;

  int64_t area() const { return y * x; }
  auto operator<=>(const Extent&) const = default;
};

// real = scale * (stored - zero_point). Everything is stored as int8: take 128 off uint8 values and zero
// points.
struct Quantization {
  double scale = 1;
  int zero_point = 0;
};

// An int8 tensor of one sample, as [images][height][width][channels]. A matrix is 1 x rows x 1 x columns.
struct Activation {
  int64_t images = 1;
  Extent size;
  int64_t channels = 1;

  int64_t pixels() const { return images * size.area(); }
  bool operator==(const Activation&) const = default;
};

// An index into Network::activations.
using ActivationId = int;

struct Operand {
  ActivationId id = 0;
  Quantization quantization;
};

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
  // int32 [images][columns, filled up to block out]: -zero point of inputs[0] * sum over the column of
  // (stored - the matrix's zero point). Its Activation is images x 1 x 1 x (4 * filled columns).
  ActivationId corrections = 0;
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
// epilogue: Add, Relu, Clip, LeakyRelu, a table, a change of scale.
struct Concat {};

// Nearest-neighbour enlargement by whole factors.
struct Upsample {
  Extent factor;
};

struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  // Both ends brought within `limits`: the one clamp that equals this one followed by that.
  Range clamped(const Range& limits) const;
};

// The real values that an int8 can stand for.
Range representable(const Quantization& quantization);

// What happens to the operation's real result, in this order.
struct Epilogue {
  Range clamp;  // a Relu or Clip, or the range of a quantised tensor that fusion removed
  double negative_slope = 1;
  // If not 0, the value is rounded to a multiple of this, as the model does ahead of an Add. Needs a residual
  // and no slope.
  double rounding_step = 0;
  std::optional<Operand> residual;  // added; it has the output's shape, and a negative scale subtracts
  Range final_clamp;
  Quantization quantization;
  // Indexed by the quantised value plus 128. It needs the `lookup` extension.
  std::optional<std::array<int8_t, 256>> table;
};

using Operation = std::variant<Conv, MatMul, Pool, Concat, Upsample>;

struct Layer {
  std::string name;  // unique: schedules and pins refer to it
  Operation operation;
  std::vector<Operand> inputs;  // one, except for Concat
  Epilogue epilogue;
  ActivationId output = 0;
};

// Once for each time that the layer reads one.
std::vector<ActivationId> activations_read(const Layer& layer);

// Layers that run in one launch, in order. The host writes `inputs` before it and reads `outputs` after it.
// Nothing else stays on the device from one launch to the next.
struct Segment {
  std::vector<Layer> layers;
  std::vector<ActivationId> inputs;
  std::vector<ActivationId> outputs;
};

struct Network {
  std::vector<Activation> activations;
  std::vector<Segment> segments;
};

}  // namespace vtakit::accel
