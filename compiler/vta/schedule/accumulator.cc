#include "compiler/vta/schedule/accumulator.h"

#include <utility>

namespace vtakit::accel {
namespace {

// An axis is split by region only where the operands or the taps differ.
std::vector<TapRun> finishing_runs(const ChunkAxis& chunk, const std::vector<Region>& regions,
                                   const OperandTable& table) {
  const bool differ = table.by_region || (chunk.padding == Padding::kSkip && chunk.axis.reads_padding());
  return differ ? chunk.runs_by_region(regions) : chunk.runs_by_region({Region{chunk.outputs}});
}

}  // namespace

void Accumulator::add(std::span<const Term> terms, int place, const Axis& rows, const Axis& columns,
                      OutputTile& tile) {
  const Extent most_taps = tile.maximum_via            ? Extent{}
                           : chunking_.walk != nullptr ? chunking_.walk->band_taps()
                                                       : chunking_.taps;
  for (int64_t index = 0; index < std::ssize(terms); ++index) {
    const int plane = place - terms[index].weight_plane;
    const Span planes = Span{tile.maximum_via ? 0 : plane, plane + 1}.within({0, terms[index].planes()});
    if (planes.empty()) continue;
    for (const Span blocks : workload_.input_blocks(terms[index], tile.blocks).pieces(chunking_.blocks)) {
      for (const Span row_taps : Span{0, rows.taps}.pieces(chunking_.taps.y)) {
        for (const Span column_taps : Span{0, columns.taps}.pieces(chunking_.taps.x)) {
          add_chunk({.term = terms[index],
                     .term_index = index,
                     .planes = planes,
                     .rows = {rows, tile.pixels.rows, row_taps, chunking_.padding, most_taps.y},
                     .columns = {columns, tile.pixels.columns, column_taps, chunking_.padding, most_taps.x},
                     .input_blocks = blocks,
                     .later_terms = terms.subspan(index + 1)},
                    tile);
        }
      }
    }
  }
}

void Accumulator::start(OutputTile& tile) {
  if (std::exchange(tile.started, true)) return;
  const Rectangle whole = tile.local(tile.pixels);
  program_.ops.emplace_back(Clear{tile.sums, whole});
  if (!tile.maximum) return;
  // The lowest 16-bit value, less its plane origin, fits an immediate only in halves.
  const int parts = workload_.stencil().terms[0].planes();
  const Alu lower{AluOp::kAdd, tile.sums, whole, Alu::Immediate{},
                  workload_.stencil().sum_range.begin / parts};
  program_.ops.insert(program_.ops.end(), parts, lower);
}

void Accumulator::add_chunk(const Chunk& chunk, OutputTile& tile) {
  PlannedGemms gemms = plan_gemms(chunk, tile);
  if (gemms.empty()) return;
  const TensorSlice slice{.id = chunk.term.input,
                          .shape = {workload_.stencil().output.images,
                                    {chunk.rows.axis.inputs, chunk.columns.axis.inputs},
                                    chunk.term.input_channels,
                                    chunk.term.input_type},
                          .image = tile.image,
                          .rows = chunk.rows.inputs(),
                          .columns = chunk.columns.inputs(),
                          .blocks = chunk.input_blocks};

  // Weights and the first scales go first: unlike the inputs, they never wait for the layer before. Later
  // scales may wait for room, which should not hold up the inputs.
  const WeightChunkId layout = weight_chunk(chunk, tile.blocks);
  const TileId weights = load_weights(layout, tile.image);
  if (scales_.is_untouched()) load_scales(gemms, tile);
  const TileId inputs = load_inputs(slice, chunk.term, chunk.planes);
  for (size_t index = 0; index < gemms.size(); ++index) {
    auto& [gemm, fused_region] = gemms[index];
    if (fused_region && !gemm.requantize) load_scales(std::span(gemms).subspan(index), tile);
    gemm.inputs = inputs;
    gemm.weights = weights;
    gemm.chunk = layout;
    add_gemm(gemm, chunk.planes.size(), tile);
  }
}

auto Accumulator::share_of(const Chunk& chunk, int64_t output_block) const -> Share {
  const Span block{output_block, output_block + 1};
  const Span inputs = workload_.input_blocks(chunk.term, block);
  if (inputs.within(chunk.input_blocks).empty()) return Share::kNothing;
  const auto feeds_it = [&](const Term& term) {
    return term.has_place(chunk.term.weight_plane + static_cast<int>(chunk.planes.begin)) &&
           !workload_.input_blocks(term, block).empty();
  };
  const bool more_follow =
      inputs.end > chunk.input_blocks.end || std::ranges::any_of(chunk.later_terms, feeds_it);
  return more_follow ? Share::kAdds : Share::kEnds;
}

// All rows of a Gemm are requantised or none, so with a fused pass the blocks that end here go apart.
auto Accumulator::plan_gemms(const Chunk& chunk, const OutputTile& tile) const -> PlannedGemms {
  PlannedGemms gemms;
  const auto share = [&](int64_t block) {
    return tile.fused ? share_of(chunk, tile.blocks.begin + block) : Share::kAdds;
  };
  for (Span blocks; blocks.end < tile.blocks.size();) {
    blocks = {blocks.end, blocks.end + 1};
    const Share first = share(blocks.begin);
    while (blocks.end < tile.blocks.size() && share(blocks.end) == first) ++blocks.end;
    if (first != Share::kNothing) plan_blocks(chunk, tile, blocks, first, gemms);
  }
  return gemms;
}

void Accumulator::plan_blocks(const Chunk& chunk, const OutputTile& tile, Span blocks, Share share,
                              PlannedGemms& gemms) const {
  std::vector<TapRun> rows;
  std::vector<TapRun> columns;
  if (share == Share::kEnds) {
    rows = finishing_runs(chunk.rows, tile.fused->parameters->rows, *tile.fused->table);
    columns = finishing_runs(chunk.columns, tile.fused->parameters->columns, *tile.fused->table);
  }
  const bool finishes =
      std::ranges::any_of(rows, &TapRun::is_last) && std::ranges::any_of(columns, &TapRun::is_last);
  if (!finishes) {
    rows = chunk.rows.runs_by_tap();
    columns = chunk.columns.runs_by_tap();
  }
  // Where this chunk is the tile's only one, each region can start its own sums.
  const bool starts = finishes && !tile.started && blocks.size() == tile.blocks.size() &&
                      chunk.rows.taps.size() == chunk.rows.axis.taps &&
                      chunk.columns.taps.size() == chunk.columns.axis.taps &&
                      workload_.config().extensions.overwrite;

  for (const Span piece : blocks.pieces(finishes ? kMaxScalesLoaded : blocks.size())) {
    for (const TapRun& y : rows) {
      for (const TapRun& x : columns) {
        PlannedGemm& planned = gemms.emplace_back(Gemm{.sums = tile.sums,
                                                       .rows = y.axis,
                                                       .columns = x.axis,
                                                       .overwrite = starts && y.is_first && x.is_first,
                                                       .maximum = tile.maximum && !tile.maximum_via});
        if (piece.size() < tile.blocks.size()) planned.gemm.some_blocks = piece;
        if (!y.is_last || !x.is_last) continue;
        planned.fused_region = tile.fused->table->by_region
                                   ? y.region * std::ssize(tile.fused->parameters->columns) + x.region
                                   : 0;
      }
    }
  }
}

// For as many of the Gemms as one LOAD can serve.
void Accumulator::load_scales(std::span<PlannedGemm> gemms, const OutputTile& tile) {
  std::vector<int32_t> lanes;
  std::vector<Requantization*> served;
  std::optional<std::pair<int64_t, Span>> last_operands;
  Span elements;
  for (auto& [gemm, region] : gemms) {
    if (!region) continue;
    const std::pair operands{*region, gemm.blocks(program_.tiles[gemm.sums]).shifted(tile.blocks.begin)};
    if (std::exchange(last_operands, operands) != operands) {
      elements = {elements.end, elements.end + operands.second.size()};
      if (elements.end > kMaxScalesLoaded) break;
      append_scales(workload_.config(), *tile.fused->table, *region, operands.second, lanes);
    }
    const Pass& pass = *tile.fused->pass;
    gemm.requantize = {0, elements.begin, pass.immediate, *pass.clamp, pass.residual_factor};
    served.push_back(&*gemm.requantize);
  }
  if (served.empty()) return;
  const TileId scales = scales_.find_or_load(std::move(lanes));
  for (Requantization* requantization : served) requantization->scales = scales;
}

WeightChunkId Accumulator::weight_chunk(const Chunk& chunk, Span output_blocks) {
  const auto kernel_taps = [&](const ChunkAxis& it) {
    return chunk.term.is_uniform() && chunking_.walk == nullptr
               ? Slice{}
               : Slice{it.axis.weight_index(it.taps.begin), it.axis.weight_step, it.taps.size()};
  };
  const WeightChunk::Bounds bounds{output_blocks, chunk.input_blocks, kernel_taps(chunk.rows),
                                   kernel_taps(chunk.columns)};
  const auto [entry, is_new] =
      chunks_.try_emplace({chunk.term_index, output_blocks.begin, chunk.input_blocks.begin, bounds.rows.first,
                           bounds.columns.first},
                          static_cast<WeightChunkId>(program_.weights.size()));
  if (is_new) program_.weights.emplace_back(workload_, chunk.term, bounds, chunking_.walk);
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
  const bool covers_tile = gemm.pixels() == tile.local(tile.pixels) && !gemm.some_blocks &&
                           !weights.inputs_of(0).empty() &&
                           !weights.inputs_of(tile.blocks.size() - 1).empty();
  // Without that extension a Clear stands in, but zero is no start for a maximum.
  const bool can_overwrite = workload_.config().extensions.overwrite || !gemm.maximum;
  tile.started |= gemm.overwrite;
  if (!tile.started && covers_tile && can_overwrite) {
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
