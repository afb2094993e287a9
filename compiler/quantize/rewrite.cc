#include "compiler/quantize/rewrite.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/ops/builder.h"
#include "compiler/passes/passes.h"
#include "compiler/quantize/weights.h"

namespace vtakit::quantize {
namespace {

class Rewriter {
 public:
  Rewriter(const Calibrated& model, const Widths& widths)
      : model_(model),
        original_(model.graph),
        uses_(original_),
        plan_(model.plan),
        widths_(widths),
        result_{.graph = original_, .quantized = plan_.results},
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
      if (result_.graph.constant(input) != nullptr && plan_.quantizes(node) &&
          !result_.rounded.contains(input))
        round_if_planned(input, node.name + "/constant");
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

  const Grid& grid_of(ValueId id) const {
    const Grids& grids = model_.grids.at(id);
    return widths_.activation_bits(plan_, id) == 16 ? grids.wide : grids.narrow;
  }

  void round_if_planned(ValueId id, const std::string& layer) {
    if (!plan_.activations.contains(id)) return;
    const Grid& grid = grid_of(id);
    const ValueId scale = build_.constant(Tensor::of<float>({}, {grid.scale}));
    const ValueId zero_point = build_.scalar(grid.bits == 16 ? DType::kInt16 : DType::kInt8, grid.zero_point);
    const ValueId integers = build_.named(layer + "/quantize").add("QuantizeLinear", {id, scale, zero_point});
    result_.rounded[id] =
        build_.named(layer + "/dequantize").add("DequantizeLinear", {integers, scale, zero_point});
  }

  void round_constants(Node& product) {
    const int bits = widths_.weight_bits(product.outputs[0]);
    const auto filters = model_.filters.find({product.outputs[0], bits});
    if (filters != model_.filters.end()) return use_filters(product, filters->second, bits);
    for (ValueId& operand : std::span(product.inputs).first(2)) {
      const Tensor* weights = original_.constant(operand);
      if (weights != nullptr) operand = add_weights(product, round_constant(*weights), 8);
    }
  }

  void use_filters(Node& product, const RoundedFilters& filters, int bits) {
    const Grid& input = grid_of(product.inputs[0]);
    product.inputs[1] = add_weights(product, filters.weights, bits);
    std::vector<float> steps;
    for (int64_t channel = 0; channel < std::ssize(filters.mean_shifts); ++channel) {
      steps.push_back(static_cast<float>(double{input.scale} * filters.weights.scale_of(channel)));
    }
    if (filters.bias) {
      product.inputs.resize(3);
      // In the fine steps of a 16-bit input, a bias can pass 32 bits.
      product.inputs[2] = input.bits == 16
                              ? add_float_bias(product, *filters.bias, steps)
                              : add_bias(product, *filters.bias, steps, filters.weights.axis.has_value());
    } else if (product.op == "MatMul") {
      correct_following_offset(product, filters.mean_shifts, steps);
    }
  }

  // A MatMul's bias is an Add of its own.
  void correct_following_offset(const Node& product, const Reals& shifts, const std::vector<float>& steps) {
    const int reader = uses_.sole_consumer(product.outputs[0]);
    if (reader == Uses::kNoNode || original_.nodes[reader].op != "Add") return;
    const Node& add = original_.nodes[reader];
    const ValueId offset = add.inputs[add.inputs[0] == product.outputs[0] ? 1 : 0];
    if (!channel_values(original_, offset, std::ssize(shifts))) return;
    Tensor corrected = original_.constant(offset)->clone();
    std::ranges::transform(corrected.values<float>(), shifts, corrected.values<float>().begin(),
                           std::minus());
    const ValueId constant = corrected_offsets_[{add.outputs[0], offset}] = build_.constant(corrected);
    result_.biases[product.outputs[0]] = {constant, steps};
  }

  ValueId add_weights(const Node& product, const RoundedWeights& rounded, int bits) {
    const ValueId weights = add_dequantized(product.name + "/weights", build_.constant(rounded.integers),
                                            rounded.scales, rounded.axis);
    const Node& dequantize = result_.graph.nodes.back();
    if (bits == 4) result_.four_bit_constants.insert({dequantize.inputs[0], dequantize.inputs[2]});
    return weights;
  }

  ValueId add_float_bias(const Node& product, const Reals& bias, const std::vector<float>& steps) {
    const ValueId constant =
        build_.constant(Tensor::of({std::ssize(bias)}, std::vector<float>(bias.begin(), bias.end())));
    result_.biases[product.outputs[0]] = {constant, steps};
    return constant;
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

  const Calibrated& model_;
  const Graph& original_;
  Uses uses_;
  const Plan& plan_;
  const Widths& widths_;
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

Rewritten rewrite(const Calibrated& model, const Widths& widths) { return Rewriter(model, widths).run(); }

}  // namespace vtakit::quantize
