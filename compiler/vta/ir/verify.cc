#include "compiler/vta/ir/verify.h"

#include <cmath>
#include <map>

#include "support/error.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

void verify_type(IntType type) {
  require(type.bits >= 1 && type.bits <= 32, "an integer type has {} bits", type.bits);
}

void verify_window(const Window& window) {
  for (const Extent extent : {window.kernel, window.stride, window.dilation}) {
    require(extent.y > 0 && extent.x > 0, "its window has a size or a step of {}x{}", extent.y, extent.x);
  }
}

bool same_pixels(const Activation& a, const Activation& b) {
  return a.images == b.images && a.size == b.size;
}

class LayerVerifier {
 public:
  LayerVerifier(const std::vector<Activation>& activations, const Layer& layer)
      : activations_(activations), layer_(layer), output_(activations[layer.output]) {}

  void run() {
    require(
        layer_.inputs.size() == 1 || (!layer_.inputs.empty() && std::holds_alternative<Concat>(layer_.core)),
        "it has {} inputs", layer_.inputs.size());
    require(input().images == output_.images, "it makes {} images of {}", output_.images, input().images);
    std::visit([this](const auto& core) { check_core(core); }, layer_.core);
    for (const Stage& stage : layer_.stages) std::visit([this](const auto& it) { check_stage(it); }, stage);
    require(type_ == output_.type, "its stages end in {}, but its output is {}", held(),
            to_string(output_.type));
  }

 private:
  const Activation& input() const { return activations_[layer_.inputs[0].id]; }

  void require_channels(int64_t channels, std::string_view what) const {
    require(channels == output_.channels, "it has {} {} for {} channels", channels, what, output_.channels);
  }

  void check_core(const Conv& conv) const {
    verify_window(conv.window);
    verify_type(conv.weights.type());
    require(conv.groups > 0 && input().channels % conv.groups == 0 && output_.channels % conv.groups == 0,
            "{} groups do not divide {} inputs and {} outputs", conv.groups, input().channels,
            output_.channels);
    require_channels(std::ssize(conv.weight_quantization), "weight scales");
    require_channels(std::ssize(conv.bias), "biases");
    // As reals, since a damaged file's sizes could overflow.
    const double expected = static_cast<double>(conv.window.kernel.y) * conv.window.kernel.x *
                            output_.channels * input().channels / conv.groups;
    require(conv.weights.size() == expected, "it has {} weights, not {}", conv.weights.size(), expected);
  }

  void check_core(const MatMul& /*product*/) const {
    require(same_pixels(input(), output_), "its output has other rows than its input");
  }

  void check_core(const GatheredMatMul& product) const {
    require(same_pixels(input(), output_), "its output has other rows than its input");
    const Activation& matrix = activations_[product.matrix.id];
    Extent wanted{input().channels, output_.channels};
    if (product.transposed) std::swap(wanted.y, wanted.x);
    require(
        matrix.images == output_.images && matrix.size == Extent{wanted.y, 1} && matrix.channels >= wanted.x,
        "its matrix %{} is not {} x {} for each image", product.matrix.id, wanted.y, wanted.x);
  }

  void check_core(const Resample& resample) const {
    require_channels(input().channels, "input channels");
    const auto check_line = [](const Resample::Line& line, int64_t inputs, int64_t outputs) {
      require(line.denominator > 0 && line.denominator <= Resample::kFinest &&
                  std::ssize(line.sources) == outputs,
              "it has {} positions in steps of 1/{} for {} outputs", line.sources.size(), line.denominator,
              outputs);
      const auto [least, most] = std::ranges::minmax(line.sources);
      require(least >= 0 && ceil_div(most, line.denominator) < inputs, "it reads outside its input");
    };
    check_line(resample.rows, input().size.y, output_.size.y);
    check_line(resample.columns, input().size.x, output_.size.x);
  }

  void check_core(const Pool& pool) const {
    verify_window(pool.window);
    require_channels(input().channels, "input channels");
  }

  void check_core(const Concat& /*concat*/) const {
    int64_t channels = 0;
    for (const Operand& part : layer_.inputs) {
      require(same_pixels(activations_[part.id], output_), "%{} has other pixels than the output", part.id);
      channels += activations_[part.id].channels;
    }
    require_channels(channels, "input channels");
  }

  void check_core(const Upsample& upsample) const {
    verify_window({.kernel = upsample.factor});
    require_channels(input().channels, "input channels");
    require(output_.size.y / upsample.factor.y == input().size.y &&
                output_.size.x / upsample.factor.x == input().size.x,
            "its output is not {}x{} times its input", upsample.factor.y, upsample.factor.x);
  }

  void require_same_shape() const {
    require_channels(input().channels, "input channels");
    require(same_pixels(input(), output_), "its output has other pixels than its input");
  }

  void check_core(const Softmax& softmax) const {
    require_same_shape();
    if (!softmax.mask) return;
    const Activation& mask = activations_[softmax.mask->values.id];
    require_channels(mask.channels, "mask channels");
    const auto is_in_mask = [&](int32_t pixel) { return pixel >= 0 && pixel < mask.pixels(); };
    require(std::ssize(softmax.mask->pixels) == output_.pixels() &&
                std::ranges::all_of(softmax.mask->pixels, is_in_mask),
            "not each of its pixels has one of its mask");
  }

  void check_core(const Normalize& norm) const {
    require_same_shape();
    require(norm.epsilon >= 0, "its epsilon is {}", norm.epsilon);
  }

  std::string held() const { return type_ ? to_string(*type_) : "real numbers"; }
  void require_real() const { require(!type_, "a stage that takes real numbers is given {}", held()); }

  // A stage takes real numbers to real numbers, unless it has an overload here. One that has constants for
  // each channel calls them `channels`.
  template <typename RealStage>
  void check_stage(const RealStage& stage) const {
    require_real();
    if constexpr (requires { stage.channels; }) require_channels(std::ssize(stage.channels), "constants");
  }

  void require_like_output(const Operand& operand, std::string_view role) const {
    const Activation& it = activations_[operand.id];
    require(same_pixels(it, output_) && it.channels == output_.channels,
            "its {} %{} has another shape than its output", role, operand.id);
  }

  void check_stage(const Residual& residual) const {
    require_real();
    require_like_output(residual.addend, "residual");
  }

  void check_stage(const Gate& gate) const {
    require_real();
    require_like_output(gate.factor, "gate");
  }

  void check_stage(const Quantize& quantize) {
    require_real();
    verify_type(quantize.type);
    const double scale = quantize.quantization.scale;
    require(std::isfinite(scale) && scale > 0, "it quantises with the scale {}", scale);
    type_ = quantize.type;
  }

  void check_stage(const Dequantize& /*dequantize*/) {
    require(type_.has_value(), "it dequantises real numbers");
    type_.reset();
  }

  void check_stage(const Lookup& lookup) {
    require(type_ == lookup.index_type, "a table for {} is given {}", to_string(lookup.index_type), held());
    require(std::ssize(lookup.entries) == type_->count(), "a table for {} has {} entries", held(),
            lookup.entries.size());
    verify_type(lookup.type);
    type_ = lookup.type;
    for (const int32_t entry : lookup.entries) {
      if (entry < type_->min() || entry > type_->max()) fail("a table of {} holds {}", held(), entry);
    }
  }

  const std::vector<Activation>& activations_;
  const Layer& layer_;
  const Activation& output_;
  std::optional<IntType> type_;  // of the value between two stages; none if it is real
};

// As a real, since a damaged file's sizes could overflow.
double elements_of(const Activation& it) {
  return static_cast<double>(it.images) * it.size.y * it.size.x * it.channels;
}

const Activation& verified_shape(const std::vector<Activation>& activations, ActivationId id) {
  require(id >= 0 && id < std::ssize(activations), "there is no activation %{}", id);
  const Activation& it = activations[id];
  verify_type(it.type);
  require(std::min({it.images, it.size.y, it.size.x, it.channels}) > 0, "%{} has no elements", id);
  return it;
}

// Whether a part's corners are within `limit`, counted in pixels or in channels.
bool stays_within(const Activation& it, int64_t Offset::* unit, double limit) {
  const Part& part = it.part.value();
  auto least = static_cast<double>(part.first.*unit);
  double most = least;
  for (const auto& [step, count] :
       {std::pair{part.image, it.images}, {part.row, it.size.y}, {part.column, it.size.x}}) {
    (step.*unit < 0 ? least : most) += static_cast<double>(step.*unit) * static_cast<double>(count - 1);
  }
  return least >= 0 && most <= limit;
}

// Returns its whole.
ActivationId verify_activation(const std::vector<Activation>& activations, ActivationId id) {
  const Activation& it = verified_shape(activations, id);
  if (!it.part) return id;
  const Part& part = *it.part;
  const Activation& whole = verified_shape(activations, part.whole);
  require(!whole.part && whole.type == it.type, "%{} is a part of a part, or of another type", id);
  require(
      std::min({part.image, part.row, part.column}) >= Offset{} &&
          stays_within(it, &Offset::pixels, elements_of(whole) / static_cast<double>(whole.channels) - 1) &&
          stays_within(it, &Offset::channels, static_cast<double>(whole.channels - it.channels)),
      "%{} reaches outside %{}, or steps backwards", id, part.whole);
  return part.whole;
}

void verify_constant(const Network& network, ActivationId id, const std::vector<int32_t>& values) {
  const Activation& it = verified_shape(network.activations, id);
  const auto fits = [&](int32_t value) { return value >= it.type.min() && value <= it.type.max(); };
  require(
      !it.part && static_cast<double>(values.size()) == elements_of(it) && std::ranges::all_of(values, fits),
      "the values of the constant %{} do not suit its shape or type", id);
}

// Writers of parts are held to the number of their whole's elements. That they do not overlap shows in
// values.
void verify_segment(const Network& network, const Segment& segment) {
  const std::vector<Activation>& activations = network.activations;
  std::map<ActivationId, double> missing;  // by whole, the elements that are not yet written
  for (const auto& [id, values] : network.constants) missing[id] = 0;
  const auto write = [&](ActivationId id) {
    const ActivationId whole = verify_activation(activations, id);
    double& rest = missing.try_emplace(whole, elements_of(activations[whole])).first->second;
    rest -= elements_of(activations[id]);
    require(rest >= 0, "%{} is written twice", whole);
  };
  const auto read = [&](ActivationId id) {
    const auto whole = missing.find(verify_activation(activations, id));
    require(whole != missing.end() && (whole->first != id || whole->second == 0),
            "%{} is read before it is written", id);
  };
  const auto require_whole = [&](ActivationId id) {
    require(!activations[id].part, "the host is given %{}, which is only a part", id);
  };

  for (const ActivationId id : segment.inputs) write(id);
  for (const Layer& layer : segment.layers) {
    with_context("layer " + layer.name, [&] {
      for (const ActivationId id : activations_read(layer)) read(id);
      write(layer.output);
      LayerVerifier(activations, layer).run();
    });
  }
  for (const ActivationId id : segment.outputs) read(id);
  for (const auto& [id, elements] : missing) require(elements == 0, "some of %{} is never written", id);
  std::ranges::for_each(segment.inputs, require_whole);
  std::ranges::for_each(segment.outputs, require_whole);
}

}  // namespace

void verify(const Network& network) {
  for (const auto& [id, values] : network.constants) verify_constant(network, id, values);
  for (const Segment& segment : network.segments) verify_segment(network, segment);
}

}  // namespace vtakit::accel
