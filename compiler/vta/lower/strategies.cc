#include "compiler/vta/lower/strategies.h"

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/lower/packing.h"
#include "compiler/vta/lower/stencil_parts.h"
#include "support/text.h"

namespace vtakit::accel {
namespace {

// In order of preference.
constexpr std::array kStrategies{
    &kDenseStrategy,         &kConv2dStrategy,          &kDepthwiseVectorStrategy, &kDepthwiseStrategy,
    &kGroupedConv2dStrategy, &kConv2dTransposeStrategy, &kMatMulStrategy,          &kMaxPoolStrategy,
    &kAveragePoolStrategy,   &kElementwiseStrategy,     &kConcatStrategy,          &kUpsampleStrategy,
    &kResampleStrategy,      &kSoftmaxStrategy,         &kNormalizeStrategy,
};

const Strategy& first_that_applies(const LayerContext& context) {
  for (const Strategy* strategy : kStrategies) {
    if (!strategy->why_not(context)) return *strategy;
  }
  refuse("no strategy applies to it");
}

const Strategy& pinned_strategy(const LayerContext& context, std::string_view name) {
  const auto* found = std::ranges::find(kStrategies, name, &Strategy::name);
  if (found == kStrategies.end())
    refuse("there is no strategy \"{}\"; the choices are {}", name, join(strategy_names(), ", "));
  if (const auto reason = (*found)->why_not(context))
    refuse("the strategy {} does not apply: {}", name, reason->text);
  return **found;
}

std::vector<ActivationId> tensors_of(const Layer& layer) {
  std::vector<ActivationId> tensors = activations_read(layer);
  tensors.push_back(layer.output);
  return tensors;
}

// A network that was placed for other blocks may fail this.
void check_parts(const LayerContext& context) {
  const int64_t block = channel_block(context.config);
  for (const ActivationId id : tensors_of(context.layer)) {
    const Activation& it = context.activations.at(id);
    if (!it.part) continue;
    refuse_unless(id == context.layer.output ? can_store(it, context.activations.at(it.part->whole), block)
                                             : lies_on_blocks(*it.part, block),
                  "%{} does not lie on blocks of {} channels", id, block);
  }
}

// What holds for every strategy.
void check_tensors(const LayerContext& context) {
  const auto has_elements = [](const Activation& tensor) { return tensor.pixels() * tensor.channels > 0; };
  refuse_unless(has_elements(context.input()) && has_elements(context.output()), "it has no elements");
  check_parts(context);
  for (const ActivationId id : tensors_of(context.layer)) {
    const IntType type = context.activations.at(id).type;
    if (!has_planes(type))
      refuse("it has a tensor of {}, but the accelerator computes on i8 and i16", to_string(type));
  }
}

// Where each pixel depends on itself alone, all images are one column of pixels, which tiles best.
void flatten_if_pointwise(const LayerContext& context, Stencil& stencil) {
  const auto is_identity = [](const std::vector<Axis>& phases) {
    return phases == std::vector{Axis{.inputs = phases[0].inputs, .outputs = phases[0].inputs}};
  };
  if (!is_identity(stencil.rows) || !is_identity(stencil.columns) || stencil.terms[0].runtime_weights) return;
  const auto is_even = [&](ActivationId id) { return even_step(context.activations[id]).has_value(); };
  if (!std::ranges::all_of(tensors_of(context.layer), is_even)) return;
  const int64_t pixels = stencil.output.pixels();
  stencil.output.images = 1;
  stencil.output.size = {pixels, 1};
  stencil.rows = {{.inputs = pixels, .outputs = pixels}};
  stencil.columns = {{}};
}

}  // namespace

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  for (const Strategy* strategy : kStrategies) names.emplace_back(strategy->name);
  return names;
}

LayerPlan plan_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                     std::string_view pinned) {
  const LayerContext context{config, activations, layer};
  check_tensors(context);
  const Strategy& strategy = pinned.empty() ? first_that_applies(context) : pinned_strategy(context, pinned);
  LayerPlan plan{.strategy = strategy.name, .stencil = strategy.lower(context), .output = layer.output};
  flatten_if_pointwise(context, plan.stencil);
  plan.epilogue = plan_epilogue(config.extensions, activations, plan.stencil, layer.stages);
  if (plan.epilogue.residual) use_depthwise_mode(config, *plan.epilogue.residual);
  return plan;
}

}  // namespace vtakit::accel
