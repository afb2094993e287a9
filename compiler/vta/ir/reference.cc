#include "compiler/vta/ir/reference.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/error.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

struct Position {
  int64_t image = 0;
  int64_t y = 0;
  int64_t x = 0;
};

// One sample's packed activation, read by position.
class Pixels {
 public:
  Pixels(const Activation& shape, std::span<const int8_t> stored, Quantization quantization)
      : shape_(shape),
        pixel_bytes_(std::ssize(stored) / shape.pixels()),
        stored_(stored),
        quantization_(quantization) {
    require(shape.type == kInt8, "a tensor of {} has no packed form", to_string(shape.type));
    require(pixel_bytes_ >= shape.channels && std::ssize(stored) % shape.pixels() == 0,
            "{} bytes are not {} packed pixels of {} channels", stored.size(), shape.pixels(),
            shape.channels);
  }

  const Activation& shape() const { return shape_; }
  const Quantization& quantization() const { return quantization_; }

  bool contains(Position at) const {
    return at.y >= 0 && at.y < shape_.size.y && at.x >= 0 && at.x < shape_.size.x;
  }
  const int8_t* pixel(Position at) const {
    return &stored_[((at.image * shape_.size.y + at.y) * shape_.size.x + at.x) * pixel_bytes_];
  }
  double real(Position at, int64_t channel) const {
    return quantization_.scale * (pixel(at)[channel] - quantization_.zero_point);
  }

 private:
  Activation shape_;
  int64_t pixel_bytes_;
  std::span<const int8_t> stored_;
  Quantization quantization_;
};

struct Context {
  const Config& config;
  const std::vector<Activation>& activations;
  const Layer& layer;
  const PackedValues& values;

  Pixels image(const Operand& operand) const {
    return {activations[operand.id], values(operand.id), operand.quantization};
  }
  Pixels input() const { return image(layer.inputs.front()); }
  const Activation& output() const { return activations[layer.output]; }
};

// Writes a core's real result for each channel of one output pixel.
using PixelFunction = std::function<void(Position, std::span<double> channels)>;

int16_t centred(int8_t stored, const Quantization& quantization) {
  return static_cast<int16_t>(stored - quantization.zero_point);
}

// Exact for operands up to 255 in magnitude. The inner sum is narrow so that it vectorises.
int64_t dot(const int16_t* a, const int16_t* b, int64_t length) {
  constexpr int64_t kTermsThatFitInt32 = 32768;
  int64_t total = 0;
  for (int64_t begin = 0; begin < length; begin += kTermsThatFitInt32) {
    const int64_t end = std::min(length, begin + kTermsThatFitInt32);
    int32_t sum = 0;
    for (int64_t i = begin; i < end; ++i) sum += a[i] * b[i];
    total += sum;
  }
  return total;
}

// The input position that a tap brings to an output position. It may lie in the padding.
Position source_of(const Window& window, Position at, Extent tap) {
  return {at.image, at.y * window.stride.y + tap.y * window.dilation.y - window.pad_before.y,
          at.x * window.stride.x + tap.x * window.dilation.x - window.pad_before.x};
}

// The same for a transposed convolution, where a tap that falls between inputs counts as padding.
Position transposed_source_of(const Window& window, Position at, Extent tap) {
  const int64_t y = at.y + window.pad_before.y - tap.y * window.dilation.y;
  const int64_t x = at.x + window.pad_before.x - tap.x * window.dilation.x;
  if (y % window.stride.y != 0 || x % window.stride.x != 0) return {at.image, -1, -1};
  return {at.image, y / window.stride.y, x / window.stride.x};
}

// Fills `patch` with what an output pixel reads, less the zero point, as [group][tap][channel of the group].
void gather_patch(const Conv& conv, const Pixels& input, Position at, std::span<int16_t> patch) {
  const Extent kernel = conv.window.kernel;
  const int64_t depth = input.shape().channels / conv.groups;
  const Quantization quantization = input.quantization();
  std::ranges::fill(patch, 0);
  for (int64_t tap = 0; tap < kernel.area(); ++tap) {
    const Extent offset{tap / kernel.x, tap % kernel.x};
    const Position source =
        conv.transposed ? transposed_source_of(conv.window, at, offset) : source_of(conv.window, at, offset);
    if (!input.contains(source)) continue;
    const int8_t* pixel = input.pixel(source);
    for (int64_t group = 0; group < conv.groups; ++group) {
      int16_t* row = &patch[(group * kernel.area() + tap) * depth];
      for (int64_t c = 0; c < depth; ++c) row[c] = centred(pixel[group * depth + c], quantization);
    }
  }
}

PixelFunction define(const Conv& conv, const Context& context) {
  const Pixels input = context.input();
  const int64_t channels = context.output().channels;
  const int64_t length = conv.window.kernel.area() * input.shape().channels / conv.groups;
  require(conv.weights.size() == channels * length, "{} weights are not {} filters of {}",
          conv.weights.size(), channels, length);
  std::vector<int16_t> weights(conv.weights.size());
  for (int64_t o = 0; o < channels; ++o) {
    const Quantization quantization = conv.weight_quantization[o];
    for (int64_t i = o * length; i < (o + 1) * length; ++i)
      weights[i] = centred(conv.weights[i], quantization);
  }
  return [&conv, input, length, weights = std::move(weights),
          patch = std::vector<int16_t>(conv.groups * length)](Position at, std::span<double> result) mutable {
    gather_patch(conv, input, at, patch);
    const int64_t per_group = std::ssize(result) / conv.groups;
    for (int64_t group = 0, o = 0; group < conv.groups; ++group) {
      for (; o < (group + 1) * per_group; ++o) {
        const auto sum = static_cast<double>(dot(&patch[group * length], &weights[o * length], length));
        result[o] = sum * input.quantization().scale * conv.weight_quantization[o].scale + conv.bias[o];
      }
    }
  };
}

// It leaves the host's corrections aside, and so checks them too.
PixelFunction define(const MatMul& product, const Context& context) {
  const Pixels input = context.input();
  const Pixels matrix = context.image(product.packed_matrix);
  const int64_t block_in = context.config.block_in();
  const int64_t block_out = context.config.block_out();
  const int64_t row_blocks = matrix.shape().size.y / ceil_div(context.output().channels, block_out);
  return [=](Position at, std::span<double> result) {
    const int8_t* left = input.pixel(at);
    for (int64_t column = 0; column < std::ssize(result); ++column) {
      int64_t sum = 0;
      for (int64_t row = 0; row < input.shape().channels; ++row) {
        const int8_t* block = matrix.pixel({at.image, column / block_out * row_blocks + row / block_in, 0});
        const int8_t right = block[column % block_out * block_in + row % block_in];
        sum += int64_t{centred(left[row], input.quantization())} * centred(right, matrix.quantization());
      }
      result[column] = static_cast<double>(sum) * input.quantization().scale * matrix.quantization().scale;
    }
  };
}

PixelFunction define(const Pool& pool, const Context& context) {
  return [&pool, input = context.input()](Position at, std::span<double> result) {
    const bool is_max = pool.kind == Pool::Kind::kMax;
    const Extent kernel = pool.window.kernel;
    const Extent size = input.shape().size;
    std::ranges::fill(result, is_max ? Range{}.min : 0);
    int64_t count = 0;
    for (int64_t tap = 0; tap < kernel.area(); ++tap) {
      const Position source = source_of(pool.window, at, {tap / kernel.x, tap % kernel.x});
      const bool in_padded_input =
          source.y < size.y + pool.pad_after.y && source.x < size.x + pool.pad_after.x;
      if (input.contains(source) || (pool.count_padding && in_padded_input)) ++count;
      if (!input.contains(source)) continue;
      for (int64_t c = 0; c < std::ssize(result); ++c) {
        const double value = input.real(source, c);
        result[c] = is_max ? std::max(result[c], value) : result[c] + value;
      }
    }
    if (is_max || count == 0) return;
    for (double& sum : result) sum /= static_cast<double>(count);
  };
}

PixelFunction define(const Concat& /*concat*/, const Context& context) {
  std::vector<Pixels> inputs;
  for (const Operand& operand : context.layer.inputs) inputs.push_back(context.image(operand));
  return [inputs](Position at, std::span<double> result) {
    auto next = result.begin();
    for (const Pixels& input : inputs) {
      for (int64_t c = 0; c < input.shape().channels; ++c) *next++ = input.real(at, c);
    }
  };
}

PixelFunction define(const Upsample& upsample, const Context& context) {
  return [factor = upsample.factor, input = context.input()](Position at, std::span<double> result) {
    const Position source{at.image, at.y / factor.y, at.x / factor.x};
    for (int64_t c = 0; c < std::ssize(result); ++c) result[c] = input.real(source, c);
  };
}

// How well the stages explain a stored element.
struct Explanation {
  double error = 0;  // in steps: the worst of the roundings on the way
  double exact = 0;  // the last stage's result, not rounded
};

// Near a tie a rounding may go either way. This takes the nearest, unless only the other leads to `stored`.
Explanation explain(std::span<const Stage> stages, double value, const Element& element, double stored) {
  for (size_t index = 0; index < stages.size(); ++index) {
    value = std::visit([&](const auto& stage) { return stage.apply(value, element); }, stages[index]);
    if (std::isnan(value)) return {Range{}.max, value};
    if (index + 1 == stages.size() || !std::holds_alternative<Quantize>(stages[index])) continue;

    const auto by_way_of = [&](double rounded) {
      Explanation rest = explain(stages.subspan(index + 1), rounded, element, stored);
      rest.error = std::max(rest.error, std::abs(rounded - value));
      return rest;
    };
    const double nearest = std::round(value);
    const double other = nearest + (value > nearest ? 1 : -1);
    const Explanation first = by_way_of(nearest);
    if (first.error <= kErrorBound || std::abs(other - value) > kErrorBound) return first;
    return std::ranges::min(first, by_way_of(other), {}, &Explanation::error);
  }
  return {std::abs(stored - value), value};
}

}  // namespace

Verdict check_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                    const PackedValues& values) {
  const Context context{config, activations, layer, values};
  const PixelFunction compute =
      std::visit([&](const auto& core) { return define(core, context); }, layer.core);
  const Pixels output = context.image({layer.output});

  Position at;
  Element element;
  std::map<const Operand*, Pixels> addends;
  element.read = [&](const Operand& operand) {
    auto found = addends.find(&operand);
    if (found == addends.end()) found = addends.emplace(&operand, context.image(operand)).first;
    return found->second.real(at, element.channel);
  };

  Verdict verdict;
  const Activation& shape = output.shape();
  std::vector<double> result(shape.channels);
  for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    at = {pixel / shape.size.area(), pixel / shape.size.x % shape.size.y, pixel % shape.size.x};
    compute(at, result);
    for (element.channel = 0; element.channel < shape.channels; ++element.channel) {
      const int8_t stored = output.pixel(at)[element.channel];
      const auto [error, exact] = explain(layer.stages, result[element.channel], element, stored);
      if (error <= verdict.worst_error) continue;
      verdict.worst_error = error;
      if (error <= kErrorBound) continue;
      verdict.failure = fmt::format(
          "image {}, row {}, column {}, channel {} holds {}, but the exact result is {:.3f}: {:.3f} steps "
          "away, "
          "where {} are allowed",
          at.image, at.y, at.x, element.channel, int{stored}, exact, error, kErrorBound);
    }
  }
  return verdict;
}

}  // namespace vtakit::accel
