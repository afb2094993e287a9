// Brings attention to one form: Softmax(MatMul(queries, keys) * factor + mask).
#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/quantize/dependence.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/prepare/prepare.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::quantize {
namespace {

// A Mul or a Div of `operand` by one number, which symbolic sizes may decide.
struct Scaling {
  Node node;
  ValueId operand;
  ValueId factor;

  ValueId apply(Builder& build, ValueId id) const {
    return build.named(node.name).add(node.op, {id, factor});
  }
};

std::optional<Scaling> as_scaling(const Graph& graph, const Node* node) {
  if (node == nullptr || !is_one_of(*node, {"Div", "Mul"})) return std::nullopt;
  for (const int side : {1, 0}) {
    const TensorType& factor = graph.type(node->inputs[side]);
    const bool is_one_number = factor.dtype == DType::kFloat32 && factor.rank() <= 1 && factor.is_static() &&
                               element_count(factor.shape) == 1;
    if (is_one_number && graph.type(node->inputs[1 - side]).rank() > 1 && (side == 1 || node->op == "Mul"))
      return Scaling{*node, node->inputs[1 - side], node->inputs[side]};
  }
  return std::nullopt;
}

bool multiplies_activations(const Graph& graph, const Node* node) {
  return node != nullptr && node->op == "MatMul" && std::ranges::all_of(node->inputs, [&](ValueId id) {
           return graph.constant(id) == nullptr && graph.type(id).rank() > 1;
         });
}

// The value without a factor that it took, perhaps ahead of some rearrangements. The factor joins `scalings`.
ValueId unscaled(passes::Rewriter& rewriter, ValueId id, std::vector<Scaling>& scalings) {
  const Node* definition = rewriter.definition(id);
  if (const std::optional<Scaling> scaling = as_scaling(rewriter.graph(), definition))
    return scalings.emplace_back(*scaling).operand;
  if (definition == nullptr || !placement::is_rearrangement(*definition)) return id;
  Node rearrangement = *definition;
  const ValueId input =
      std::exchange(rearrangement.inputs[0], unscaled(rewriter, definition->inputs[0], scalings));
  return input == rearrangement.inputs[0] ? id : rewriter.build().add(rearrangement, 1)[0];
}

// (a * s) @ (b * t) is (a @ b) * s * t.
ValueId scale_after_product(passes::Rewriter& rewriter, Node& node) {
  if (!multiplies_activations(rewriter.graph(), &node)) return kNoValue;
  Node product = node;
  std::vector<Scaling> scalings;
  for (ValueId& operand : product.inputs) operand = unscaled(rewriter, operand, scalings);
  if (scalings.empty()) return kNoValue;
  ValueId result = rewriter.build().add(product, 1)[0];
  for (const Scaling& scaling : scalings) result = scaling.apply(rewriter.build(), result);
  return result;
}

// A factor that comes after the product's result is reshaped goes ahead of that.
ValueId scale_before_view(passes::Rewriter& rewriter, Node& node) {
  const std::optional<Scaling> scaling = as_scaling(rewriter.graph(), &node);
  std::optional<Node> view = scaling ? rewriter.producer(scaling->operand, "Reshape") : std::nullopt;
  if (!view || !multiplies_activations(rewriter.graph(), rewriter.definition(view->inputs[0])))
    return kNoValue;
  view->inputs[0] = scaling->apply(rewriter.build(), view->inputs[0]);
  return rewriter.build().add(*view, 1)[0];
}

// Scores, and what is to be added to them.
struct MaskedScores {
  ValueId scores;
  ValueId mask = kNoValue;
};

class MaskGatherer {
 public:
  explicit MaskGatherer(const Graph& graph)
      : after_products_(values_after(graph, is_product)),
        before_products_(values_before(graph, is_product)) {}

  // The Softmax keeps its result, so the two sets stay true.
  ValueId operator()(passes::Rewriter& rewriter, Node& node) const {
    if (node.op != "Softmax" || !before_products_.contains(node.outputs[0])) return kNoValue;
    const Node* last = rewriter.definition(node.inputs[0]);
    if (last == nullptr) return kNoValue;
    const std::string name = last->name;
    const MaskedScores parts = take_apart(rewriter, node.inputs[0], name + "/mask", 0);
    if (parts.mask != kNoValue)
      node.inputs[0] = rewriter.build().named(name).add("Add", {parts.scores, parts.mask});
    return kNoValue;
  }

 private:
  MaskedScores take_apart(passes::Rewriter& rewriter, ValueId id, const std::string& name, int depth) const {
    constexpr int kMostSteps = 6;
    const Graph& graph = rewriter.graph();
    Builder& build = rewriter.build();
    if (rewriter.definition(id) == nullptr || depth == kMostSteps || graph.type(id).dtype != DType::kFloat32)
      return {id};
    Node node = *rewriter.definition(id);
    node.name = name;
    const auto is_scores = [&](ValueId input) { return after_products_.contains(input); };
    if (std::ranges::count_if(node.inputs, is_scores) != 1) return {id};
    ValueId& scores = *std::ranges::find_if(node.inputs, is_scores);
    const std::optional<Scaling> scaling = as_scaling(graph, rewriter.definition(id));
    if (node.op != "Add" && !hides_scores(graph, node, scores) && !(scaling && scaling->operand == scores))
      return {id};

    // The node then does to the mask what it did to the scores.
    MaskedScores parts = take_apart(rewriter, scores, name, depth + 1);
    if (parts.mask == kNoValue) {
      if (scaling) return {id};
      if (node.op == "Add") return {scores, node.inputs[node.inputs[0] == scores ? 1 : 0]};
      parts.mask = build.scalar(DType::kFloat32, 0);
    }
    if (scaling) parts.scores = scaling->apply(build, parts.scores);
    scores = parts.mask;
    return {parts.scores, build.add(node, 1)[0]};
  }

  // Whether the node is a Where that replaces some scores by a number that Softmax gives no share.
  static bool hides_scores(const Graph& graph, const Node& node, ValueId scores) {
    if (node.op != "Where" || node.inputs[0] == scores) return false;
    const Tensor* fill = graph.constant(node.inputs[node.inputs[1] == scores ? 2 : 1]);
    return fill != nullptr && fill->count() == 1 && fill->as_double(0) <= kMaskedOut;
  }

  std::set<ValueId> after_products_;
  std::set<ValueId> before_products_;
};

}  // namespace

void gather_scalar_factors(Graph& graph) {
  passes::Rewriter::run(graph, {scale_after_product, scale_before_view});
  remove_dead_code(graph);
}

void gather_masks(Graph& graph) {
  // The rule would enter subgraphs too, which are not quantised, and whose values are numbered apart.
  const MaskGatherer gatherer(graph);
  passes::Rewriter::run(graph, {[&](passes::Rewriter& rewriter, Node& node) {
                          return &rewriter.graph() == &graph ? gatherer(rewriter, node) : kNoValue;
                        }});
  remove_dead_code(graph);
}

}  // namespace vtakit::quantize
