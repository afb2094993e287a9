#include "compiler/vta/partition/moves/mover.h"

#include <algorithm>
#include <map>

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/ir/planes.h"
#include "compiler/vta/partition/moves/channel_maps.h"

namespace vtakit::placement {
namespace {

using accel::Offset;

// Each piece is a LOAD or a layer of its own. Past these limits, the host is the better place.
constexpr int64_t kMaxPieces = 256;
constexpr int64_t kMaxPickingWeights = 1 << 22;

// Evenly spaced positions along an axis, whose elements are also evenly spaced in the source.
struct Run {
  int64_t first = 0;
  int64_t spacing = 1;
  int64_t count = 1;
  Offset step;
};

// The longest run from `first` on that LOAD can follow.
Run run_from(const Route::Table& table, int64_t first, int64_t spacing, int64_t block) {
  Run run{first, spacing};
  for (int64_t at = first + spacing; at < std::ssize(table); at += spacing, ++run.count) {
    const Offset step = table[at] - table[at - spacing];
    if (run.count > 1 ? step != run.step : step < Offset{} || step.channels % block != 0) break;
    run.step = step;
  }
  return run;
}

// Covers the axis with few runs. Those of a DepthToSpace interleave.
std::vector<Run> runs_along(const Route::Table& table, int64_t block) {
  std::vector<Run> best;
  int64_t limit = kMaxPieces;
  for (int64_t spacing = 1; spacing <= std::min(limit, std::ssize(table)); ++spacing) {
    std::vector<Run> runs;
    for (int64_t phase = 0; phase < spacing; ++phase) {
      for (int64_t at = phase; at < std::ssize(table) && std::ssize(runs) <= limit;
           at += spacing * runs.back().count) {
        runs.push_back(run_from(table, at, spacing, block));
      }
    }
    if (std::ssize(runs) > limit) continue;
    limit = std::ssize(runs) - 1;
    best = std::move(runs);
  }
  refuse_unless(!best.empty(), "its pixels are scattered");
  return best;
}

bool turns_pixels_into_channels(const Route& route) {
  return std::ranges::any_of(route.channels, [](Offset it) { return it.pixels != 0; });
}

bool turns_channels_into_pixels(const Route& route) {
  return std::ranges::any_of(route.pixels, [](const Route::Table& table) {
    return std::ranges::any_of(table, [](Offset it) { return it.channels != 0; });
  });
}

// The channels that are wanted of one of the source's pixels.
struct Stretch {
  int64_t pixel = 0;
  int64_t first = 0;
  int64_t last = 0;
};

// In the order in which they are first wanted.
std::vector<Stretch> stretches_of(const Route::Table& channels) {
  std::vector<Stretch> stretches;
  for (const auto [pixel, channel] : channels) {
    auto known = std::ranges::find(stretches, pixel, &Stretch::pixel);
    if (known == stretches.end()) known = stretches.insert(known, {pixel, channel, channel});
    *known = {pixel, std::min(known->first, channel), std::max(known->last, channel)};
    refuse_unless(std::ssize(stretches) <= kMaxPieces, "its channels are scattered");
  }
  return stretches;
}

}  // namespace

accel::Layer copy_layer(const Plan& plan, const std::vector<accel::ActivationId>& inputs) {
  const accel::IntType type = plan.activations[inputs.front()].type;
  const accel::Quantization stored{1, plane_origin(type)};
  accel::Layer layer{.core = accel::Concat{}, .stages = {accel::Quantize{stored, type}}};
  for (const accel::ActivationId id : inputs) layer.inputs.push_back({id, stored});
  return layer;
}

std::optional<accel::Part> part_along(const Route& route, accel::ActivationId whole) {
  for (int64_t channel = 0; channel < std::ssize(route.channels); ++channel) {
    if (route.channels[channel] != Offset{0, channel}) return std::nullopt;
  }
  std::array<Offset, 3> steps;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    const Run run = run_from(route.pixels[axis], 0, 1, 1);
    if (run.count != std::ssize(route.pixels[axis])) return std::nullopt;
    steps[axis] = run.step;
  }
  return accel::Part{whole, route.first, steps[0], steps[1], steps[2]};
}

std::optional<accel::ActivationId> Mover::move(accel::ActivationId source, const Locations& locations,
                                               const std::optional<Packing>& packing, const Packing& wanted,
                                               int node) {
  std::optional<Route> route = locations.route_of(wanted);
  if (!route || (turns_pixels_into_channels(*route) && turns_channels_into_pixels(*route)))
    return std::nullopt;
  for (const Moved& earlier : moved_) {
    if (earlier.source == source && earlier.route == *route) return earlier.result;
  }

  std::optional<accel::ActivationId> result;
  const auto part = part_along(*route, source);
  // Layers that were added ahead of a refusal have no reader, and are dropped later.
  accel::refusal_of([&] {
    if (part && lies_on_blocks(*part, accel::channel_block(config_)))
      result = plan_.add_part(wanted.activation, *part);
    if (!result && packing) result = scatter(source, *packing, wanted, node);
    if (!result) result = gather(source, *route, wanted.activation, node);
    moved_.push_back({source, std::move(*route), *result});
  });
  return result;
}

PlannedLayer& Mover::add_copy(accel::Layer layer, accel::ActivationId output, int node) {
  layer.name = graph_.nodes[node].name + "/copy";
  layer.output = output;
  if (const auto reason = accel::why_unsupported(config_, plan_.activations, layer)) throw Refusal{*reason};
  return plan_.layers.emplace_back(PlannedLayer{.layer = std::move(layer), .nodes = {node}, .is_copy = true});
}

// Copies the source as it is into a part of the result. write_in_place() may yet spare that copy.
std::optional<accel::ActivationId> Mover::scatter(accel::ActivationId source, const Packing& packing,
                                                  const Packing& wanted, int node) {
  accel::Activation place = packing.activation;
  const std::optional<Route> route = Locations(wanted).route_of(packing);
  if (route) place.part = part_along(*route, source);
  if (!place.part || !can_store(place, wanted.activation, accel::channel_block(config_))) return std::nullopt;
  place.part->whole = plan_.add_activation(wanted.activation, plan_.activations[source].type);
  add_copy(copy_layer(plan_, {source}), plan_.add_part(place, *place.part), node);
  return place.part->whole;
}

// A layer for each combination of runs along the images, the rows and the columns.
accel::ActivationId Mover::gather(accel::ActivationId source, const Route& route,
                                  const accel::Activation& wanted, int node) {
  std::array<std::vector<Run>, 3> runs;
  int64_t pieces = std::ssize(stretches_of(route.channels));
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    runs[axis] = runs_along(route.pixels[axis], accel::channel_block(config_));
    pieces *= std::ssize(runs[axis]);
  }
  refuse_unless(pieces <= kMaxPieces, "it falls into {} pieces", pieces);

  std::vector<std::pair<accel::Layer, accel::Activation>> copies;
  for (const Run& images : runs[0]) {
    for (const Run& rows : runs[1]) {
      for (const Run& columns : runs[2]) {
        accel::Activation piece{images.count, {rows.count, columns.count}, wanted.channels};
        const Offset first = route.first + route.pixels[0][images.first] + route.pixels[1][rows.first] +
                             route.pixels[2][columns.first];
        piece.part = {source, first, images.step, rows.step, columns.step};
        accel::Layer layer = gather_channels(piece, route.channels, node);
        piece.part = {.first = {(images.first * wanted.size.y + rows.first) * wanted.size.x + columns.first},
                      .image = {images.spacing * wanted.size.area()},
                      .row = {rows.spacing * wanted.size.x},
                      .column = {columns.spacing}};
        copies.emplace_back(std::move(layer), piece);
      }
    }
  }
  const accel::ActivationId whole = plan_.add_activation(wanted, plan_.activations[source].type);
  for (auto& [layer, piece] : copies) {
    piece.part->whole = whole;
    add_copy(std::move(layer), plan_.add_part(piece, *piece.part), node);
  }
  return whole;
}

// The layer that gives each pixel of `piece` the channels at these offsets from it. It loads stretches that
// start on a block, and picks from them if they hold more than is wanted, or in another order.
accel::Layer Mover::gather_channels(accel::Activation piece, const Route::Table& channels, int node) {
  const accel::Part origin = piece.part.value();
  std::vector<accel::ActivationId> parts;
  std::map<int64_t, int64_t> shifts;  // by pixel: from an offset's channel to its place among those loaded
  int64_t loaded = 0;
  for (const auto [pixel, first, last] : stretches_of(channels)) {
    const int64_t start = first - (origin.first.channels + first) % accel::channel_block(config_);
    accel::Part part = origin;
    part.first = origin.first + Offset{pixel, start};
    piece.channels = last + 1 - start;
    parts.push_back(plan_.add_part(piece, part));
    shifts[pixel] = loaded - start;
    loaded += piece.channels;
  }
  Ints picks;
  for (const auto [pixel, channel] : channels) picks.push_back(shifts.at(pixel) + channel);
  accel::Layer layer = copy_layer(plan_, parts);
  if (std::ssize(picks) == loaded && std::ranges::adjacent_find(picks, std::greater_equal()) == picks.end())
    return layer;

  refuse_unless(loaded * std::ssize(picks) <= kMaxPickingWeights, "it picks from too many channels");
  if (parts.size() > 1) {
    piece.channels = loaded;
    const accel::ActivationId joined = plan_.add_activation(piece, plan_.activations[origin.whole].type);
    add_copy(std::exchange(layer, copy_layer(plan_, {joined})), joined, node);
  }
  layer.core = picking_conv(picks, loaded);
  return layer;
}

}  // namespace vtakit::placement
