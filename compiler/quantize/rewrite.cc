#include "compiler/quantize/rewrite.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/ops/builder.h"
#include "compiler/passes/passes.h"
#include "compiler/quantize/weights.h"

namespace vtakit::quantize {
namespace {

// Leaves the rest of an int32 for the sum of products.
constexpr double kLargestBias = 1 << 28;

class Rewriter {
 public:
  Rewriter(const Graph& original, const Plan& plan, const Calibration& calibration, const Options& options)
      : original_(original),
        uses_(original),
        plan_(plan),
        calibration_(calibration),
        options_(options),
        result_{.graph = original, .quantized = plan.results},
        build_(result_.graph) {}

  Rewritten run() && {
    Graph& graph = result_.graph;
    graph.nodes.clear();
    for (const ValueId input : graph.inputs) round_if_planned(input, original_.values[input].name);
    for (const Node& node : original_.nodes) add_node(node);
    for (ValueId& output : graph.outputs) output = result_.result_of(output);
    remove_dead_code(graph);
    verify(graph);
    return std::move(result_);
  }

 private:
  void add_node(Node node) {
    if (is_product(node) && plan_.quantizes(node)) {
      with_context(describe(node), [&] { round_constants(node); });
    }
    for (ValueId& input : node.inputs) {
      const auto corrected = corrected_offsets_.find({node.outputs[0], input});
      input =
          corrected != corrected_offsets_.end() ? corrected->second : as_read(input, plan_.quantizes(node));
    }
    result_.graph.nodes.push_back(node);
    for (const ValueId output : node.outputs) round_if_planned(output, node.name);
  }

  // Between two float nodes nothing is rounded, whoever else reads the value.
  ValueId as_read(ValueId id, bool by_quantized_node) const {
    return by_quantized_node && result_.rounded.contains(id) ? result_.rounded.at(id) : result_.result_of(id);
  }

  void round_if_planned(ValueId id, const std::string& layer) {
    if (!plan_.activations.contains(id)) return;
    const Grid& grid = calibration_.grids.at(id);
    const ValueId scale = build_.constant(Tensor::of<float>({}, {grid.scale}));
    const ValueId zero_point = build_.constant(Tensor::of<int8_t>({}, {grid.zero_point}));
    const ValueId integers = build_.named(layer + "/quantize").add("QuantizeLinear", {id, scale, zero_point});
    result_.rounded[id] =
        build_.named(layer + "/dequantize").add("DequantizeLinear", {integers, scale, zero_point});
  }

  void round_constants(Node& product) {
    const std::optional<Filters> filters = filters_of(original_, product);
    if (filters) return round_filters(product, *filters);
    for (ValueId& operand : std::span(product.inputs).first(2)) {
      const Tensor* weights = original_.constant(operand);
      if (weights != nullptr) operand = add_weights(product, *weights, round_weights(*weights, std::nullopt));
    }
  }

  void round_filters(Node& product, const Filters& filters) {
    const ValueId result = product.outputs[0];
    const Tensor& weights = *original_.constant(product.inputs[1]);
    std::optional<Reals> bias = own_bias(product, filters.output_channels());
    const double input_scale = calibration_.grids.at(product.inputs[0]).scale;

    Reals least_scales;
    for (const double value : bias.value_or(Reals{})) {
      least_scales.push_back(std::abs(value) / kLargestBias / input_scale);
    }
    RoundedWeights rounded = round_weights(
        weights, options_.per_channel ? std::optional(filters.output_axis()) : std::nullopt, least_scales);
    if (!options_.round_nearest)
      compensate_rounding(filters, weights, calibration_.correlations.at(result), rounded);
    product.inputs[1] = add_weights(product, weights, rounded);

    std::vector<float> steps;
    for (int64_t channel = 0; channel < filters.output_channels(); ++channel) {
      steps.push_back(static_cast<float>(input_scale * rounded.scale_of(channel)));
    }
    const Reals shifts = options_.correct_bias ? mean_shifts(product, filters, weights, rounded,
                                                             calibration_.correlations.at(result).means())
                                               : Reals(steps.size());
    if (bias) {
      std::ranges::transform(*bias, shifts, bias->begin(), std::minus());
      product.inputs.resize(3);
      product.inputs[2] = add_bias(product, *bias, steps, rounded.axis.has_value());
    } else if (product.op == "MatMul") {
      correct_following_offset(product, shifts, steps);
    }
  }

  // One value for each output channel, if the product can take its bias in that form.
  std::optional<Reals> own_bias(const Node& product, int64_t channels) const {
    const Attributes& attributes = product.attributes;
    if (product.op == "MatMul" || attributes.real("alpha", 1) != 1 || attributes.real("beta", 1) != 1) {
      return std::nullopt;
    }
    return product.input(2) == kNoValue ? Reals(channels) : channel_values(product.inputs[2], channels);
  }

  std::optional<Reals> channel_values(ValueId id, int64_t channels) const {
    const Tensor* tensor = original_.constant(id);
    if (tensor == nullptr || tensor->count() != channels ||
        (channels > 1 && tensor->shape().back() != channels)) {
      return std::nullopt;
    }
    return Reals(tensor->values<float>().begin(), tensor->values<float>().end());
  }

  // A MatMul's bias is an Add of its own.
  void correct_following_offset(const Node& product, const Reals& shifts, const std::vector<float>& steps) {
    const int reader = uses_.sole_consumer(product.outputs[0]);
    if (reader == Uses::kNoNode || original_.nodes[reader].op != "Add") return;
    const Node& add = original_.nodes[reader];
    const ValueId offset = add.inputs[add.inputs[0] == product.outputs[0] ? 1 : 0];
    if (!channel_values(offset, std::ssize(shifts))) return;
    Tensor corrected = original_.constant(offset)->clone();
    std::ranges::transform(corrected.values<float>(), shifts, corrected.values<float>().begin(),
                           std::minus());
    const ValueId constant = corrected_offsets_[{add.outputs[0], offset}] = build_.constant(corrected);
    result_.biases[product.outputs[0]] = {constant, steps};
  }

  ValueId add_weights(const Node& product, const Tensor& weights, const RoundedWeights& rounded) {
    result_.weights_db[product.outputs[0]] = snr_db(weights, rounded);
    return add_dequantized(product.name + "/weights", build_.constant(rounded.integers), rounded.scales,
                           rounded.axis);
  }

  ValueId add_bias(const Node& product, const Reals& bias, const std::vector<float>& steps,
                   bool per_channel) {
    std::vector<int32_t> integers;
    for (size_t c = 0; c < bias.size(); ++c)
      integers.push_back(static_cast<int32_t>(std::lrint(bias[c] / steps[c])));
    const ValueId constant = build_.constant(Tensor::of({std::ssize(bias)}, integers));
    result_.biases[product.outputs[0]] = {constant, steps};
    return add_dequantized(product.name + "/bias", constant, per_channel ? steps : std::vector{steps[0]}, 0);
  }

  // Several scales run along `axis`.
  ValueId add_dequantized(const std::string& name, ValueId integers, const std::vector<float>& scales,
                          std::optional<int64_t> axis) {
    if (scales.size() == 1) axis.reset();
    const Shape shape = axis ? Shape{std::ssize(scales)} : Shape{};
    return build_.named(name).add("DequantizeLinear",
                                  {integers, build_.constant(Tensor::of(shape, scales)),
                                   build_.constant(Tensor(build_.type(integers).dtype, shape))},
                                  axis ? Attributes{{"axis", *axis}} : Attributes{});
  }

  const Graph& original_;
  Uses uses_;
  const Plan& plan_;
  const Calibration& calibration_;
  const Options& options_;
  Rewritten result_;
  Builder build_;
  std::map<std::pair<ValueId, ValueId>, ValueId> corrected_offsets_;  // By an Add's result and its constant.
};

}  // namespace

void Rewritten::move_bias(ValueId product_result, std::span<const float> steps) {
  const Bias& bias = biases.at(product_result);
  Tensor moved = graph.constant(bias.constant)->clone();
  for (size_t c = 0; c < steps.size(); ++c) {
    if (moved.dtype() == DType::kInt32) {
      moved.values<int32_t>()[c] +=
          static_cast<int32_t>(std::clamp<double>(steps[c], -kLargestBias, kLargestBias));
    } else {
      moved.values<float>()[c] += steps[c] * bias.steps[c];
    }
  }
  graph.values[bias.constant].constant = std::move(moved);
}

Rewritten rewrite(const Graph& original, const Plan& plan, const Calibration& calibration,
                  const Options& options) {
  return Rewriter(original, plan, calibration, options).run();
}

}  // namespace vtakit::quantize
