#include "compiler/vta/ir/reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "support/error.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

struct Position {
  int64_t image = 0;
  int64_t y = 0;
  int64_t x = 0;
};

// The stored integers of one pixel.
struct Pixel {
  const int8_t* low;
  const int8_t* high;  // null for 8 bits

  int operator[](int64_t channel) const {
    return high != nullptr ? value_of_bytes(high[channel], low[channel]) : low[channel];
  }
};

// One sample's packed activation, read by position.
class Pixels {
 public:
  Pixels(const Activation& shape, std::span<const int8_t> stored, Quantization quantization)
      : shape_(shape),
        pixel_bytes_(std::ssize(stored) / shape.pixels() / plane_count(shape.type)),
        stored_(stored),
        quantization_(quantization) {
    require(has_planes(shape.type), "a tensor of {} has no packed form", to_string(shape.type));
    require(pixel_bytes_ >= shape.channels &&
                std::ssize(stored) == pixel_bytes_ * shape.pixels() * plane_count(shape.type),
            "{} bytes are not {} packed pixels of {} channels", stored.size(), shape.pixels(),
            shape.channels);
  }

  const Activation& shape() const { return shape_; }
  const Quantization& quantization() const { return quantization_; }

  bool contains(Position at) const {
    return at.y >= 0 && at.y < shape_.size.y && at.x >= 0 && at.x < shape_.size.x;
  }
  Pixel pixel(Position at) const {
    const int8_t* low = &stored_[((at.image * shape_.size.y + at.y) * shape_.size.x + at.x) * pixel_bytes_];
    return {low, is_wide(shape_.type) ? low + shape_.pixels() * pixel_bytes_ : nullptr};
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

int centred(int stored, const Quantization& quantization) { return stored - quantization.zero_point; }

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

int64_t dot(const int32_t* a, const int16_t* b, int64_t length) {
  int64_t total = 0;
  for (int64_t i = 0; i < length; ++i) total += int64_t{a[i]} * b[i];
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
template <typename Centred>
void gather_patch(const Conv& conv, const Pixels& input, Position at, std::vector<Centred>& patch) {
  const Extent kernel = conv.window.kernel;
  const int64_t depth = input.shape().channels / conv.groups;
  const Quantization quantization = input.quantization();
  std::ranges::fill(patch, 0);
  for (int64_t tap = 0; tap < kernel.area(); ++tap) {
    const Extent offset{tap / kernel.x, tap % kernel.x};
    const Position source =
        conv.transposed ? transposed_source_of(conv.window, at, offset) : source_of(conv.window, at, offset);
    if (!input.contains(source)) continue;
    const Pixel pixel = input.pixel(source);
    for (int64_t group = 0; group < conv.groups; ++group) {
      Centred* row = &patch[(group * kernel.area() + tap) * depth];
      for (int64_t c = 0; c < depth; ++c)
        row[c] = static_cast<Centred>(centred(pixel[group * depth + c], quantization));
    }
  }
}

// `Centred` holds an input less its zero point.
template <typename Centred>
PixelFunction define_convolution(const Conv& conv, const Context& context) {
  const Pixels input = context.input();
  const int64_t channels = context.output().channels;
  const int64_t length = conv.window.kernel.area() * input.shape().channels / conv.groups;
  require(conv.weights.size() == channels * length, "{} weights are not {} filters of {}",
          conv.weights.size(), channels, length);
  std::vector<int16_t> weights(conv.weights.size());
  for (int64_t o = 0; o < channels; ++o) {
    const Quantization quantization = conv.weight_quantization[o];
    for (int64_t i = o * length; i < (o + 1) * length; ++i)
      weights[i] = static_cast<int16_t>(centred(conv.weights[i], quantization));
  }
  return [&conv, input, length, weights = std::move(weights),
          patch = std::vector<Centred>(conv.groups * length)](Position at, std::span<double> result) mutable {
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

PixelFunction define(const Conv& conv, const Context& context) {
  return is_wide(context.input().shape().type) ? define_convolution<int32_t>(conv, context)
                                               : define_convolution<int16_t>(conv, context);
}

// It leaves the host's corrections aside, and so checks them too.
PixelFunction define(const MatMul& product, const Context& context) {
  const Pixels input = context.input();
  const Pixels matrix = context.image(product.packed_matrix);
  const int64_t block_in = context.config.block_in();
  const int64_t block_out = context.config.block_out();
  const int64_t row_blocks = matrix.shape().size.y / ceil_div(context.output().channels, block_out);
  return [=](Position at, std::span<double> result) {
    const Pixel left = input.pixel(at);
    for (int64_t column = 0; column < std::ssize(result); ++column) {
      int64_t sum = 0;
      for (int64_t row = 0; row < input.shape().channels; ++row) {
        const Pixel block = matrix.pixel({at.image, column / block_out * row_blocks + row / block_in, 0});
        const int right = block[column % block_out * block_in + row % block_in];
        sum += int64_t{centred(left[row], input.quantization())} * centred(right, matrix.quantization());
      }
      result[column] = static_cast<double>(sum) * input.quantization().scale * matrix.quantization().scale;
    }
  };
}

PixelFunction define(const GatheredMatMul& product, const Context& context) {
  const Pixels input = context.input();
  const Pixels matrix = context.image(product.matrix);
  const int64_t length = input.shape().channels;
  const int64_t columns = context.output().channels;
  std::vector<int32_t> by_column;  // [image][column][row], less the zero point
  for (int64_t image = 0; image < input.shape().images; ++image) {
    for (int64_t index = 0; index < columns * length; ++index) {
      const auto [column, row] = std::div(index, length);
      const int stored =
          product.transposed ? matrix.pixel({image, column})[row] : matrix.pixel({image, row})[column];
      by_column.push_back(centred(stored, matrix.quantization()));
    }
  }
  const double scale = input.quantization().scale * matrix.quantization().scale;
  return [=, by_column = std::move(by_column), left = std::vector<int64_t>(length)](
             Position at, std::span<double> result) mutable {
    for (int64_t row = 0; row < length; ++row)
      left[row] = centred(input.pixel(at)[row], input.quantization());
    for (int64_t column = 0; column < columns; ++column) {
      const int32_t* right = &by_column[(at.image * columns + column) * length];
      result[column] =
          scale * static_cast<double>(std::inner_product(left.begin(), left.end(), right, int64_t{0}));
    }
  };
}

PixelFunction define(const Resample& resample, const Context& context) {
  return [&resample, input = context.input()](Position at, std::span<double> result) {
    const auto position = [](const Resample::Line& line, int64_t output) {
      return static_cast<double>(line.sources[output]) / static_cast<double>(line.denominator);
    };
    const double y = position(resample.rows, at.y);
    const double x = position(resample.columns, at.x);
    std::ranges::fill(result, 0);
    for (const int64_t row : {static_cast<int64_t>(y), static_cast<int64_t>(y) + 1}) {
      for (const int64_t column : {static_cast<int64_t>(x), static_cast<int64_t>(x) + 1}) {
        const double weight = (1 - std::abs(y - row)) * (1 - std::abs(x - column));
        for (int64_t c = 0; weight > 0 && c < std::ssize(result); ++c)
          result[c] += weight * input.real({at.image, row, column}, c);
      }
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

Position position_of(const Activation& shape, int64_t pixel) {
  return {pixel / shape.size.area(), pixel / shape.size.x % shape.size.y, pixel % shape.size.x};
}

PixelFunction define(const Softmax& softmax, const Context& context) {
  const std::optional<Pixels> mask =
      softmax.mask ? std::optional(context.image(softmax.mask->values)) : std::nullopt;
  return [&softmax, mask, input = context.input()](Position at, std::span<double> result) {
    for (int64_t c = 0; c < std::ssize(result); ++c) result[c] = input.real(at, c);
    if (mask) {
      const Extent size = input.shape().size;
      const Position source =
          position_of(mask->shape(), softmax.mask->pixels[(at.image * size.y + at.y) * size.x + at.x]);
      // Less its largest, so that a row which is masked all over does not swallow the scores' digits.
      int largest = kInt16.min();
      for (int64_t c = 0; c < std::ssize(result); ++c) largest = std::max(largest, mask->pixel(source)[c]);
      for (int64_t c = 0; c < std::ssize(result); ++c)
        result[c] += mask->quantization().scale * (mask->pixel(source)[c] - largest);
    }
    const double peak = std::ranges::max(result);
    for (double& value : result) value = std::exp(value - peak);
    const double total = std::accumulate(result.begin(), result.end(), 0.0);
    for (double& value : result) value /= total;
  };
}

// In steps of the input, where a constant row's mean is exact.
PixelFunction define(const Normalize& norm, const Context& context) {
  return [&norm, input = context.input()](Position at, std::span<double> result) {
    const auto length = static_cast<double>(result.size());
    const double scale = input.quantization().scale;
    for (int64_t c = 0; c < std::ssize(result); ++c)
      result[c] = centred(input.pixel(at)[c], input.quantization());
    const double mean = norm.centred ? std::accumulate(result.begin(), result.end(), 0.0) / length : 0;
    for (double& value : result) value = (value - mean) * scale;
    const double squares = std::inner_product(result.begin(), result.end(), result.begin(), 0.0);
    const double divisor = std::sqrt(squares / length + norm.epsilon);
    for (double& value : result) value = divisor > 0 ? value / divisor : 0;
  };
}

// How well the stages explain a stored element.
struct Explanation {
  WorstErrors errors;  // of the roundings on the way
  double exact = 0;    // the last stage's result, not rounded

  bool holds() const { return errors.share_of_bound() <= 1; }
};

// A rounding may give any integer within its bound. This looks for a chain of such integers that ends in the
// stored one, and tries the nearest first.
class Explainer {
 public:
  Explainer(const Layer& layer, IntType output, const Element& element)
      : stages_(layer.stages),
        row_rounding_(works_on_rows(layer.core) ? &first_rounding(layer) : nullptr),
        output_(output),
        element_(element) {}

  // How far the stored element may be from the last stage's result. What a table gives is not rounded again.
  double last_bound() const {
    return std::holds_alternative<Lookup>(stages_.back()) ? 0 : bound_at(stages_.size() - 1, output_);
  }

  Explanation explain(double core_result, double stored) {
    stored_ = stored;
    dead_ends_.clear();
    return from_stage(0, core_result);
  }

 private:
  bool ends_row_core(size_t index) const {
    return row_rounding_ != nullptr && std::get_if<Quantize>(&stages_[index]) == row_rounding_;
  }
  double bound_at(size_t index, IntType type) const {
    return ends_row_core(index) ? row_error_bound(type) : error_bound(type);
  }
  WorstErrors error_at(size_t index, double error, IntType type) const {
    return ends_row_core(index) ? WorstErrors::of_row(error, type) : WorstErrors::of(error, type);
  }

  Explanation from_stage(size_t index, double value) {
    for (; index < stages_.size(); ++index) {
      value = std::visit([&](const auto& stage) { return stage.apply(value, element_); }, stages_[index]);
      if (std::isnan(value)) return {WorstErrors::of(Range{}.max, output_), value};
      const auto* quantize = std::get_if<Quantize>(&stages_[index]);
      if (quantize != nullptr && index + 1 < stages_.size()) return by_rounding(index, value, quantize->type);
    }
    const double error = std::abs(stored_ - value);
    return {
        error_at(index - 1, last_bound() == 0 && error > 0 ? error + error_bound(output_) : error, output_),
        value};
  }

  Explanation by_rounding(size_t index, double value, IntType type) {
    const double nearest = std::round(value);
    Explanation best = by_way_of(index, nearest, error_at(index, std::abs(nearest - value), type));
    double rounded = nearest;
    for (double step = value > nearest ? 1 : -1; !best.holds(); step = step > 0 ? -step - 1 : -step + 1) {
      rounded += step;
      if (std::abs(rounded - value) > bound_at(index, type)) break;
      if (representable({}, type).clamp(rounded) != rounded) continue;
      const Explanation other = by_way_of(index, rounded, error_at(index, std::abs(rounded - value), type));
      if (other.errors.share_of_bound() < best.errors.share_of_bound()) best = other;
    }
    return best;
  }

  Explanation by_way_of(size_t index, double rounded, const WorstErrors& errors) {
    const auto known = dead_ends_.find({index, rounded});
    const Explanation rest = known != dead_ends_.end() ? known->second : from_stage(index + 1, rounded);
    if (!rest.holds()) dead_ends_.try_emplace({index, rounded}, rest);
    return {rest.errors.with(errors), rest.exact};
  }

  const std::vector<Stage>& stages_;
  const Quantize* row_rounding_;  // the first, after a core that works on rows
  IntType output_;
  const Element& element_;
  double stored_ = 0;
  // By stage and integer. Without these, the search would be exponential in the number of roundings.
  std::map<std::pair<size_t, double>, Explanation> dead_ends_;
};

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
  Explainer explainer(layer, shape.type, element);
  std::vector<double> result(shape.channels);
  for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    at = position_of(shape, pixel);
    compute(at, result);
    for (element.channel = 0; element.channel < shape.channels; ++element.channel) {
      const int stored = output.pixel(at)[element.channel];
      const Explanation found = explainer.explain(result[element.channel], stored);
      const bool is_worst = found.errors.share_of_bound() > verdict.worst.share_of_bound();
      verdict.worst = verdict.worst.with(found.errors);
      if (found.holds() || !is_worst) continue;
      verdict.failure = fmt::format(
          "image {}, row {}, column {}, channel {} holds {}, but the exact result is {:.3f}: {:.3f} steps "
          "away, where {} are allowed",
          at.image, at.y, at.x, element.channel, stored, found.exact, std::abs(stored - found.exact),
          explainer.last_bound());
    }
  }
  return verdict;
}

}  // namespace vtakit::accel
