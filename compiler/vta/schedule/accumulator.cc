#include "compiler/vta/schedule/accumulator.h"

#include <utility>

namespace vtakit::accel {
namespace {

Slice slice_to_load(const Axis& axis, Span outputs, Span taps, Padding padding) {
  const Slice slice = input_slice(axis, outputs, taps);
  if (padding == Padding::kFill) return slice;
  const Span kept = slice.inside(axis.inputs);
  return {slice.at(kept.begin), slice.step, kept.size()};
}

// The Gemms of one chunk, along one axis. Those that reach all of `outputs` come first, since only they can
// start the sums.
std::vector<GemmAxis> gemms_along(const Axis& axis, Span outputs, Span taps, const Slice& loaded,
                                  Padding padding, bool single_taps) {
  std::vector<GemmAxis> gemms;
  for (const TapGroup& group : group_taps(axis, outputs, taps, padding)) {
    for (const Span piece : group.taps.pieces(single_taps ? 1 : taps.size())) {
      gemms.push_back(
          {.outputs = group.outputs.shifted(-outputs.begin),
           .taps = piece.shifted(-taps.begin),
           .first_input = (axis.position(group.outputs.begin, piece.begin) - loaded.first) / loaded.step,
           .stride = axis.stride / loaded.step,
           .dilation = axis.dilation / loaded.step});
    }
  }
  std::ranges::stable_partition(gemms,
                                [&](const GemmAxis& gemm) { return gemm.outputs.size() == outputs.size(); });
  return gemms;
}

}  // namespace

void Accumulator::add(std::span<const Term> terms, int place, const Axis& rows, const Axis& columns,
                      OutputTile& tile) {
  for (int64_t index = 0; index < std::ssize(terms); ++index) {
    const int plane = place - terms[index].weight_plane;
    const Span planes = Span{tile.maximum_via ? 0 : plane, plane + 1}.within({0, terms[index].planes()});
    if (planes.empty()) continue;
    for (const Span blocks : workload_.input_blocks(terms[index], tile.blocks).pieces(chunking_.blocks)) {
      for (const Span row_taps : Span{0, rows.taps}.pieces(chunking_.taps.y)) {
        for (const Span column_taps : Span{0, columns.taps}.pieces(chunking_.taps.x)) {
          add_chunk({terms[index], index, planes, rows, columns, blocks, row_taps, column_taps}, tile);
        }
      }
    }
  }
}

void Accumulator::start(OutputTile& tile) {
  if (std::exchange(tile.started, true)) return;
  const Rectangle whole = tile.local(tile.pixels);
  program_.ops.emplace_back(Clear{tile.sums, whole});
  if (!tile.maximum_via) return;
  // The lowest 16-bit value, less its plane origin, fits an immediate only in halves.
  const int parts = workload_.stencil().terms[0].planes();
  const Alu lower{AluOp::kAdd, tile.sums, whole, Alu::Immediate{},
                  workload_.stencil().sum_range.begin / parts};
  program_.ops.insert(program_.ops.end(), parts, lower);
}

void Accumulator::add_chunk(const Chunk& chunk, OutputTile& tile) {
  const Padding padding = chunking_.padding;
  const TensorSlice slice{
      .id = chunk.term.input,
      .shape = {workload_.stencil().output.images,
                {chunk.rows.inputs, chunk.columns.inputs},
                chunk.term.input_channels,
                chunk.term.input_type},
      .image = tile.image,
      .rows = slice_to_load(chunk.rows, tile.pixels.rows, chunk.row_taps, padding),
      .columns = slice_to_load(chunk.columns, tile.pixels.columns, chunk.column_taps, padding),
      .blocks = chunk.input_blocks};
  const bool single_taps = tile.maximum_via.has_value();
  const std::vector<GemmAxis> along_rows =
      gemms_along(chunk.rows, tile.pixels.rows, chunk.row_taps, slice.rows, padding, single_taps);
  const std::vector<GemmAxis> along_columns =
      gemms_along(chunk.columns, tile.pixels.columns, chunk.column_taps, slice.columns, padding, single_taps);
  if (along_rows.empty() || along_columns.empty()) return;

  // Weights go first: unlike the inputs, they never wait for the layer before.
  const WeightChunkId layout = weight_chunk(chunk, tile.blocks);
  const TileId weights = load_weights(layout, tile.image);
  const TileId inputs = load_inputs(slice, chunk.term, chunk.planes);
  for (const GemmAxis& rows : along_rows) {
    for (const GemmAxis& columns : along_columns)
      add_gemm({tile.sums, inputs, weights, layout, rows, columns}, chunk.planes.size(), tile);
  }
}

WeightChunkId Accumulator::weight_chunk(const Chunk& chunk, Span output_blocks) {
  const auto kernel_taps = [&](const Axis& axis, Span taps) {
    return chunk.term.is_uniform() ? Slice{}
                                   : Slice{axis.weight_index(taps.begin), axis.weight_step, taps.size()};
  };
  const WeightChunk::Bounds bounds{output_blocks, chunk.input_blocks, kernel_taps(chunk.rows, chunk.row_taps),
                                   kernel_taps(chunk.columns, chunk.column_taps)};
  const auto [entry, is_new] =
      chunks_.try_emplace({chunk.term_index, output_blocks.begin, chunk.input_blocks.begin, bounds.rows.first,
                           bounds.columns.first},
                          static_cast<WeightChunkId>(program_.weights.size()));
  if (is_new) program_.weights.emplace_back(workload_, chunk.term, bounds);
  return entry->second;
}

TileId Accumulator::load_weights(WeightChunkId chunk, int64_t image) {
  const WeightChunk& weights = program_.weights[chunk];
  if (weights.term().is_uniform())
    chunk = uniform_chunks_.try_emplace(weights.uniform_elements(), chunk).first->second;
  // Planes lie one after the other, as further images would.
  image = weights.term().runtime_weights
              ? weights.term().weight_plane * workload_.stencil().output.images + image
              : 0;
  return weights_.find_or_load({chunk, image}, [&](int64_t base) {
    const TileId tile = program_.add_tile({Tile::Kind::kWeights, base, {}, weights.elements()});
    program_.ops.emplace_back(LoadWeights{tile, chunk, image});
    return tile;
  });
}

// The planes share a slot, and get consecutive tiles. It returns the first.
TileId Accumulator::load_inputs(TensorSlice slice, const Term& term, Span planes) {
  const Slice& rows = slice.rows;
  const Slice& columns = slice.columns;
  Slots::Key key{slice.id,           slice.image,      rows.first,   rows.step,
                 rows.count,         columns.first,    columns.step, columns.count,
                 slice.blocks.begin, slice.blocks.end, planes.begin};
  return inputs_.find_or_load(std::move(key), [&](int64_t base) {
    const auto first = static_cast<TileId>(program_.tiles.size());
    for (slice.plane = static_cast<int>(planes.begin); slice.plane < planes.end; ++slice.plane) {
      const TileId tile =
          program_.add_tile({Tile::Kind::kInputs, base, {rows.count, columns.count}, slice.blocks.size()});
      program_.ops.emplace_back(LoadInputs{tile, slice, term.zero_point_in(slice.plane)});
      base = program_.tiles[tile].end();
    }
    return first;
  });
}

void Accumulator::add_gemm(Gemm gemm, int64_t planes, OutputTile& tile) {
  const WeightChunk& weights = program_.weights[gemm.chunk];
  const bool covers_tile = gemm.pixels() == tile.local(tile.pixels) && !weights.inputs_of(0).empty() &&
                           !weights.inputs_of(tile.blocks.size() - 1).empty();
  if (!tile.started && covers_tile) {
    tile.started = true;
    overwrite(tile.sums, gemm, planes);
    return;
  }
  start(tile);
  if (tile.maximum_via) {
    overwrite(*tile.maximum_via, gemm, planes);
    program_.ops.emplace_back(Alu{AluOp::kMax, tile.sums, gemm.pixels(), Alu::Sums{*tile.maximum_via}});
  } else {
    program_.ops.emplace_back(gemm);
  }
}

void Accumulator::overwrite(TileId sums, Gemm gemm, int64_t planes) {
  gemm.sums = sums;
  Gemm first = gemm;
  first.inputs += static_cast<TileId>(planes - 1);
  first.overwrite = workload_.config().extensions.overwrite;
  if (!first.overwrite) program_.ops.emplace_back(Clear{sums, gemm.pixels()});
  program_.ops.emplace_back(first);
  if (planes == 1) return;
  program_.ops.emplace_back(Alu{AluOp::kShr, sums, gemm.pixels(), Alu::Immediate{}, -kPlaneBits});
  program_.ops.emplace_back(gemm);
}

}  // namespace vtakit::accel
