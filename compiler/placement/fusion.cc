// The stages that merge and reshape layers. Which roundings are skipped depends on the config only through
// accel::why_unsupported.
#include <algorithm>

#include "compiler/placement/epilogue.h"
#include "compiler/placement/plan.h"
#include "compiler/vta/stored/schedule_file.h"

namespace vtakit::placement {
namespace {

// What the layer's operation does to each channel of a tensor that was written with `written`, if it treats
// each element alone.
std::optional<std::vector<Affine>> channel_maps(const accel::Layer& layer, const accel::Quantization& written,
                                                const Plan& plan) {
  const accel::Activation& output = plan.activations[layer.output];
  const accel::Quantization& read = layer.inputs[0].quantization;
  std::vector<Affine> maps(output.channels,
                           {read.scale / written.scale, read.scale * (written.zero_point - read.zero_point)});
  if (is_identity(layer)) return maps;

  const auto* conv = std::get_if<accel::Conv>(&layer.operation);
  if (!conv || conv->groups != output.channels || conv->weights.size() != output.channels ||
      conv->window.stride.area() != 1 || conv->window.pad_before != accel::Extent{0, 0} ||
      plan.activations[layer.inputs[0].id] != output) {
    return std::nullopt;
  }
  for (int64_t c = 0; c < output.channels; ++c) {
    const accel::Quantization& quantization = conv->weight_quantization[c];
    const double weight = quantization.scale * (conv->weights[c] - quantization.zero_point);
    maps[c] = {maps[c].factor * weight, maps[c].offset * weight + conv->bias[c]};
  }
  return maps;
}

// Whether a clamp ahead of `maps` binds only where `next` clamps the mapped value anyway.
bool is_hidden(const accel::Range& clamp, const std::vector<Affine>& maps, const accel::Epilogue& next) {
  accel::Range visible = next.clamp;
  if (next.negative_slope == 1 && !next.residual) visible = visible.clamped(representable(next.quantization));
  return std::ranges::all_of(maps, [&](const Affine& map) {
    return map(clamp).min <= visible.min && visible.max <= map(clamp).max;
  });
}

void append_table(accel::Epilogue& epilogue, const std::array<int8_t, 256>& table) {
  if (!epilogue.table) {
    epilogue.table = table;
    return;
  }
  for (int8_t& entry : *epilogue.table) entry = table[entry + 128];
}

// Continues `layer` with `maps` and then `next`. Its clamp stays. So does its rounding ahead of a plain Add:
// in a deep residual network, skipping those about doubles the distance from the model's own results.
bool append_real_arithmetic(accel::Layer& layer, const std::vector<Affine>& maps,
                            const accel::Epilogue& next) {
  accel::Epilogue& epilogue = layer.epilogue;
  if (epilogue.table) return false;
  append_clamp(epilogue, representable(epilogue.quantization));
  if (!append_affine(layer, maps)) {
    if (!is_hidden(epilogue.clamp, maps, next)) return false;
    epilogue.clamp = {};
    if (!append_affine(layer, maps)) return false;
  }
  append_clamp(epilogue, next.clamp);
  if (!append_negative_slope(epilogue, next.negative_slope)) return false;
  if (next.residual && !append_residual(epilogue, *next.residual)) return false;
  if (next.residual && epilogue.negative_slope == 1 && is_unbounded(next.clamp) &&
      std::ranges::count(maps, Affine{}) == std::ssize(maps)) {
    epilogue.rounding_step = epilogue.quantization.scale;
  }
  append_clamp(epilogue, next.final_clamp);
  epilogue.quantization = next.quantization;
  return true;
}

std::optional<accel::Layer> with_element_wise(const accel::Layer& first, const accel::Layer& second,
                                              const Plan& plan) {
  const auto maps = channel_maps(second, first.epilogue.quantization, plan);
  if (!maps) return std::nullopt;
  accel::Layer merged = first;
  merged.output = second.output;
  if (second.epilogue.table) {
    append_table(merged.epilogue, *second.epilogue.table);
  } else if (!append_real_arithmetic(merged, *maps, second.epilogue)) {
    return std::nullopt;
  }
  return merged;
}

// a + b as b + a, if the layer is a plain sum or difference. The result may have a negative input scale,
// which only fusion understands.
std::optional<accel::Layer> with_terms_swapped(const accel::Layer& layer, const Plan& plan) {
  const accel::Epilogue& epilogue = layer.epilogue;
  if (!epilogue.residual || epilogue.negative_slope != 1 || !is_unbounded(epilogue.clamp))
    return std::nullopt;
  const accel::Quantization& input = layer.inputs[0].quantization;
  const auto maps = channel_maps(layer, input, plan);
  if (!maps || std::ranges::count(*maps, Affine{maps->front().factor, 0}) != std::ssize(*maps))
    return std::nullopt;
  accel::Layer swapped{layer.name, accel::Concat{}, {*epilogue.residual}, epilogue, layer.output};
  swapped.epilogue.residual = {layer.inputs[0].id, {input.scale * maps->front().factor, input.zero_point}};
  return swapped;
}

std::vector<int> count_readers(const Plan& plan) {
  std::vector<int> readers(plan.activations.size());
  for (const PlannedLayer& planned : plan.layers) {
    for (const accel::ActivationId id : activations_read(planned.layer)) ++readers[id];
    if (planned.read_by_host) ++readers[planned.layer.output];
  }
  return readers;
}

// A merged layer takes the place of the later of its two parts, where all its inputs are ready.
class Fuser {
 public:
  Fuser(const Config& config, const Pins& pins, Plan& plan)
      : config_(config), pins_(pins), plan_(plan), readers_(count_readers(plan)) {}

  void run() {
    for (PlannedLayer& planned : plan_.layers) {
      const std::optional<accel::Layer> swapped = with_terms_swapped(planned.layer, plan_);
      std::vector<const accel::Layer*> forms{&planned.layer};
      if (swapped) forms.push_back(&*swapped);
      // A sum joins its later producer if it can, so that the other's result need not wait.
      std::ranges::sort(forms, std::greater{},
                        [&](const accel::Layer* form) { return producer_of(form->inputs[0].id); });
      for (const accel::Layer* form : forms) {
        if (absorb_producer(planned, *form)) break;
      }
      producers_[planned.layer.output] = &planned;
    }
    std::erase_if(plan_.layers, [](const PlannedLayer& planned) { return planned.nodes.empty(); });
  }

 private:
  // Null for the host. Later layers have higher addresses.
  PlannedLayer* producer_of(accel::ActivationId id) const {
    return producers_.contains(id) ? producers_.at(id) : nullptr;
  }

  bool has_own_strategy(const PlannedLayer& planned) const {
    const auto pin = pins_.find(planned.layer.name);
    return pin != pins_.end() && is_strategy_pin(pin->second);
  }

  // `form` is the second layer, or its equal.
  bool absorb_producer(PlannedLayer& second, const accel::Layer& form) {
    const accel::ActivationId link = form.inputs[0].id;
    PlannedLayer* first = producer_of(link);
    if (!first || readers_[link] != 1 || has_own_strategy(second)) return false;
    std::optional<accel::Layer> merged = with_element_wise(first->layer, form, plan_);
    if (!merged || accel::why_unsupported(config_, plan_.activations, *merged)) return false;
    second.layer = std::move(*merged);
    second.nodes.insert(second.nodes.begin(), first->nodes.begin(), first->nodes.end());
    *first = {};
    return true;
  }

  const Config& config_;
  const Pins& pins_;
  Plan& plan_;
  std::vector<int> readers_;
  std::map<accel::ActivationId, PlannedLayer*> producers_;
};

}  // namespace

void fuse_layers(const Config& config, const Pins& pins, Plan& plan) { Fuser(config, pins, plan).run(); }

void fold_input_patches(const Config& config, const std::vector<accel::LayerChoice>& choices, Plan& plan) {
  const std::vector<int> readers = count_readers(plan);
  for (PlannedLayer& planned : plan.layers) {
    accel::Layer& layer = planned.layer;
    const auto* conv = std::get_if<accel::Conv>(&layer.operation);
    const accel::Operand input = layer.inputs[0];
    if (!conv || !plan.host_inputs.contains(input.id) || readers[input.id] != 1) continue;
    auto folding =
        accel::fold_patches(config, plan.activations[input.id], *conv, plan.activations[layer.output]);
    if (!folding) continue;

    const accel::ActivationId id = plan.add_activation(folding->packed);
    accel::Layer folded{
        layer.name, std::move(folding->conv), {{id, input.quantization}}, layer.epilogue, layer.output};
    const auto found = std::ranges::find(choices, layer.name, &accel::LayerChoice::layer);
    const accel::LayerChoice* choice = found != choices.end() ? &*found : nullptr;
    const auto runs = [&](const accel::Layer& form, const accel::LayerChoice* wish) {
      return !accel::why_unsupported(config, plan.activations, form, wish);
    };
    // A choice that suits neither form is refused later, in terms of the one that the compiler would pick.
    if (!runs(folded, choice) && (!choice || runs(layer, choice) || !runs(folded, nullptr))) continue;
    layer = std::move(folded);
    HostInput& patches = plan.host_inputs[id] = plan.host_inputs.at(input.id);
    patches.form = HostInput::Patches{folding->patch, folding->step, folding->offset, folding->packed.size,
                                      input.quantization.zero_point};
  }
}

}  // namespace vtakit::placement
