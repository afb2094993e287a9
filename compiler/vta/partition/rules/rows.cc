// The rules for operators that work along one axis, which becomes the channels: Softmax and the norms.
#include <algorithm>
#include <cmath>

#include "compiler/ops/operators.h"
#include "compiler/vta/capabilities/conditions.h"
#include "compiler/vta/partition/cores.h"
#include "compiler/vta/partition/rules/rules.h"

namespace vtakit::placement {
namespace {

// As the data lies, if that has the channels there. A slice keeps its own axes, since it may skip along each.
Packing packing_along(const View& data, const RowAxis& rows) {
  const bool stays = data.packing && !data.locations && data.packing->has_channels_at(rows.shape, rows.axis);
  return stays ? *data.packing : channels_at(rows.shape, rows.axis);
}

// The host would be quicker to do the work than to lay the data out anew for it.
Packing input_packing(const View& data, const RowAxis& rows) {
  refuse_unless(!data.packing || data.packing->has_channels_at(rows.shape, rows.axis),
                "it runs along an axis that does not hold the device's channels");
  return packing_along(data, rows);
}

// A quantised tensor times a factor.
struct ScaledValue {
  ValueId id = kNoValue;
  double factor = 1;

  accel::Operand operand(Matcher& matcher, const Packing& packing) const {
    accel::Operand result = matcher.operand(id, packing);
    result.quantization.scale *= factor;
    return result;
  }
};

// Reads back from a Softmax to quantised tensors, and collects the nodes on the way.
class LogitReader {
 public:
  explicit LogitReader(const Matcher& matcher) : matcher_(matcher) {}

  // Passes over reshapes and scalar factors.
  ScaledValue scaled_source(ScaledValue value) {
    while (const Node* node = unquantised_producer(value.id)) {
      int side = 0;
      if (node->op == "Mul" || node->op == "Div") {
        side = node->op == "Mul" && is_scalar(node->inputs[0]) ? 1 : 0;
        if (!is_scalar(node->inputs[1 - side])) break;
        const double constant = matcher_.constants().scalar(node->inputs[1 - side]);
        value.factor *= node->op == "Mul" ? constant : 1 / constant;
      } else if (!ops::is_view(*node)) {
        break;
      }
      nodes.push_back(matcher_.uses().producer(value.id));
      value.id = node->inputs[side];
    }
    return value;
  }

  // Null unless an Add gives the value.
  const Node* sum(ValueId id) {
    const Node* node = unquantised_producer(id);
    if (node == nullptr || node->op != "Add") return nullptr;
    nodes.push_back(matcher_.uses().producer(id));
    return node;
  }

  std::vector<int> nodes;

 private:
  bool is_scalar(ValueId id) const {
    return matcher_.constants().contains(id) && element_count(matcher_.shape(id)) == 1;
  }

  const Node* unquantised_producer(ValueId id) const {
    const Uses& uses = matcher_.uses();
    if (matcher_.has_view(id) || uses.producer(id) == Uses::kNoNode ||
        uses.sole_consumer(id) == Uses::kNoNode)
      return nullptr;
    return &matcher_.graph().nodes[uses.producer(id)];
  }

  const Matcher& matcher_;
};

// The index into `part` that broadcasting brings to an index into `whole`, which has the same rank.
int64_t broadcast_source(const Shape& whole, const Shape& part, int64_t index) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int64_t axis = std::ssize(whole) - 1; axis >= 0; --axis) {
    source += index % whole[axis] % part[axis] * stride;
    index /= whole[axis];
    stride *= part[axis];
  }
  return source;
}

// The mask has the shape `part`, and broadcasts to `whole`. That is a reshape of the scores.
accel::Softmax::Mask mask_of(Matcher& matcher, const ScaledValue& mask, Shape part, const Shape& whole,
                             const RowAxis& rows, const Packing& scores) {
  const int64_t length = rows.shape[rows.axis];
  const int64_t after = element_count(std::span(rows.shape).subspan(rows.axis + 1));
  part.insert(part.begin(), whole.size() - part.size(), 1);
  int64_t axis = std::ssize(whole) - 1;
  while (axis >= 0 && (part[axis] != length || element_count(std::span(whole).subspan(axis + 1)) != after))
    --axis;
  refuse_unless(axis >= 0, "its mask does not vary along its axis");

  const Packing packing = packing_along(matcher.view(mask.id), {part, axis});
  accel::Softmax::Mask result{mask.operand(matcher, packing),
                              std::vector<int32_t>(scores.activation.pixels())};
  for (int64_t row = 0; row < scores.activation.pixels(); ++row) {
    const int64_t first = row / after * after * length + row % after;
    result.pixels[scores.layout.offset(first) / length] =
        static_cast<int32_t>(packing.layout.offset(broadcast_source(whole, part, first)) / length);
  }
  return result;
}

}  // namespace

PartialLayer match_softmax(Matcher& matcher, const Node& node) {
  const RowAxis rows = row_axis_of(matcher.constants(), node);
  LogitReader reader(matcher);
  const ScaledValue logits = reader.scaled_source({node.inputs[0]});
  const Node* sum = reader.sum(logits.id);
  const auto can_be_scores = [&](ValueId id) {
    return element_count(matcher.shape(id)) == element_count(rows.shape) && !matcher.constants().contains(id);
  };
  const int side = sum != nullptr && !can_be_scores(sum->inputs[0]) ? 1 : 0;
  refuse_unless(sum == nullptr || can_be_scores(sum->inputs[side]), "its scores are broadcast to its mask");
  const ScaledValue scores =
      sum != nullptr ? reader.scaled_source({sum->inputs[side], logits.factor}) : logits;

  const Packing packing = input_packing(matcher.view(scores.id), rows);
  accel::Softmax core;
  if (sum != nullptr) {
    const ValueId mask = sum->inputs[1 - side];
    core.mask = mask_of(matcher, reader.scaled_source({mask, logits.factor}), matcher.shape(mask),
                        matcher.shape(logits.id), rows, packing);
  }
  return {.layer = {.core = std::move(core), .inputs = {scores.operand(matcher, packing)}},
          .output = packing,
          .absorbed = std::move(reader.nodes)};
}

PartialLayer match_normalization(Matcher& matcher, const Node& node) {
  const RowAxis rows = row_axis_of(matcher.constants(), node);
  const Packing packing = input_packing(matcher.view(node.inputs[0]), rows);
  const bool is_l2 = node.op == "LpNormalization";
  const accel::Normalize core{.centred = node.op == "LayerNormalization",
                              .epsilon = is_l2 ? 0 : node.attributes.real("epsilon", 1e-5)};
  PartialLayer partial{{.core = core, .inputs = {matcher.operand(node.inputs[0], packing)}}, packing};

  const int64_t length = packing.activation.channels;
  const std::vector<double> gains =
      row_parameter(matcher.constants(), node, 1, is_l2 ? 1 / std::sqrt(length) : 1);
  const std::vector<double> offsets = row_parameter(matcher.constants(), node, 2, 0);
  std::vector<accel::Affine> maps;
  for (int64_t c = 0; c < length; ++c) maps.push_back({gains[c], offsets[c]});
  append_scale(partial.layer, std::move(maps));
  return partial;
}

}  // namespace vtakit::placement
