#include "compiler/vta/lower/strategies.h"

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/lower.h"
#include "support/text.h"

namespace vtakit::accel {
namespace {

struct Subject {
  const Config& config;
  const Layer& layer;
  Activation input;
  Activation output;

  template <typename Operation>
  const Operation* as() const {
    return std::get_if<Operation>(&layer.core);
  }
  const Conv* forward_conv() const {
    return as<Conv>() != nullptr && !as<Conv>()->transposed ? as<Conv>() : nullptr;
  }
  bool is_pool(Pool::Kind kind) const { return as<Pool>() != nullptr && as<Pool>()->kind == kind; }
};

// Why a strategy does not apply; null if it does.
using Objection = const char*;

Objection unless(bool applies, Objection objection) { return applies ? nullptr : objection; }

Objection against_depthwise_mode(const Config& config) {
  if (!config.extensions.depthwise) return "the config lacks the depthwise extension";
  return unless(config.block_in() == config.block_out(),
                "the depthwise mode needs equal input and output blocks");
}

Objection against_depthwise(const Subject& s) {
  const Conv* conv = s.forward_conv();
  return unless(conv != nullptr && conv->groups > 1 && conv->groups == s.input.channels &&
                    conv->groups == s.output.channels,
                "it is not a convolution with a group for each channel");
}

struct Strategy {
  std::string_view name;
  Objection (*objection)(const Subject&);
  // Whether terms that pair each input channel with one output channel use the depthwise mode where it
  // exists.
  bool prefers_vectors = true;
};

// In order of preference.
constexpr std::array<Strategy, 12> kStrategies{{
    {"dense",
     [](const Subject& s) {
       const Conv* conv = s.forward_conv();
       return unless(conv != nullptr && conv->groups == 1 && s.output.size.x == 1 &&
                         (conv->window.kernel.area() == 1 || conv->window.kernel == s.input.size),
                     "it is not a product with a constant matrix");
     }},
    {"conv2d",
     [](const Subject& s) {
       return unless(s.forward_conv() != nullptr && s.forward_conv()->groups == 1,
                     "it is not a convolution with one group");
     }},
    {"depthwise_vector",
     [](const Subject& s) {
       return against_depthwise(s) != nullptr ? against_depthwise(s) : against_depthwise_mode(s.config);
     }},
    {"depthwise", against_depthwise, false},
    {"grouped_conv2d",
     [](const Subject& s) { return unless(s.forward_conv() != nullptr, "it is not a convolution"); }, false},
    {"conv2d_transpose",
     [](const Subject& s) {
       return unless(s.as<Conv>() != nullptr && s.as<Conv>()->transposed,
                     "it is not a transposed convolution");
     }},
    {"matmul",
     [](const Subject& s) {
       return unless(s.as<MatMul>() != nullptr, "it is not a product of two activations");
     }},
    {"max_pool",
     [](const Subject& s) { return unless(s.is_pool(Pool::Kind::kMax), "it is not a max pool"); }},
    {"average_pool",
     [](const Subject& s) { return unless(s.is_pool(Pool::Kind::kAverage), "it is not an average pool"); }},
    {"elementwise",
     [](const Subject& s) {
       return unless(s.as<Concat>() != nullptr && s.layer.inputs.size() == 1, "it is not element-wise");
     }},
    {"concat",
     [](const Subject& s) { return unless(s.as<Concat>() != nullptr, "it is not a concatenation"); }},
    {"upsample",
     [](const Subject& s) { return unless(s.as<Upsample>() != nullptr, "it is not an enlargement"); }},
}};

const Strategy& choose(const Subject& subject, std::string_view pinned) {
  for (const Strategy& strategy : kStrategies) {
    const Objection objection = strategy.objection(subject);
    if (pinned.empty() && objection == nullptr) return strategy;
    if (strategy.name != pinned) continue;
    if (objection != nullptr) refuse("the strategy {} does not apply: {}", pinned, objection);
    return strategy;
  }
  refuse("there is no strategy \"{}\"; the choices are {}", pinned, join(strategy_names(), ", "));
}

void use_vectors_if_diagonal(const Config& config, Term& term) {
  term.depthwise = against_depthwise_mode(config) == nullptr && !term.runtime_weights &&
                   term.group_inputs == 1 && term.group_outputs == 1 &&
                   term.outputs.begin % config.block_out() == 0;
}

}  // namespace

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  for (const Strategy& strategy : kStrategies) names.emplace_back(strategy.name);
  return names;
}

LayerPlan plan_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                     std::string_view pinned) {
  const Subject subject{config, layer, activations.at(layer.inputs.at(0).id), activations.at(layer.output)};
  refuse_unless(subject.input.pixels() * subject.input.channels > 0 &&
                    subject.output.pixels() * subject.output.channels > 0,
                "it has no elements");
  refuse_unless(subject.as<MatMul>() == nullptr || config.batch() == 1,
                "its right side is packed for each sample, but the {} batch rows share their weights",
                config.batch());
  const Strategy& strategy = choose(subject, pinned);

  LayerPlan plan{
      .strategy = strategy.name, .stencil = to_stencil(activations, layer), .output = layer.output};
  plan.epilogue = plan_epilogue(config.extensions, activations, plan.stencil, layer.stages);
  if (strategy.prefers_vectors) {
    for (Term& term : plan.stencil.terms) use_vectors_if_diagonal(config, term);
  }
  if (plan.epilogue.residual) use_vectors_if_diagonal(config, *plan.epilogue.residual);
  return plan;
}

}  // namespace vtakit::accel
