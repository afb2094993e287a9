#include "compiler/vta/schedule/tiling.h"

#include <utility>

#include "compiler/vta/lower/column_sums.h"
#include "compiler/vta/schedule/accumulator.h"
#include "compiler/vta/schedule/buffers.h"
#include "compiler/vta/schedule/row_tiling.h"

namespace vtakit::accel {
namespace {

// The part of a tile that lies in one region.
struct TilePart {
  Rectangle pixels;  // counted from the tile's corner
  int64_t region;
};

std::vector<TilePart> parts_by_region(const Parameters& parameters, const OutputTile& tile) {
  std::vector<TilePart> parts;
  int64_t region = 0;
  for (const Region& y : parameters.rows) {
    for (const Region& x : parameters.columns) {
      const Rectangle pixels = tile.pixels.within({y.outputs, x.outputs});
      if (pixels.area() > 0) parts.push_back({tile.local(pixels), region});
      ++region;
    }
  }
  return parts;
}

// The ACC rows that a tile's passes read, as [pass][part][block][operand].
std::vector<int32_t> operand_rows(const Config& config, const Parameters& parameters,
                                  const std::vector<TilePart>& parts, Span blocks) {
  std::vector<int32_t> lanes;
  for (const OperandTable& table : parameters.tables) {
    const int64_t block_count = table.by_channel ? blocks.size() : 1;
    for (int64_t row = 0; row < table.rows(std::ssize(parts), blocks.size()); ++row) {
      const int64_t region = parts[row / table.width / block_count].region;
      const std::vector<int32_t>& values = table.values[region * table.width + row % table.width];
      const int64_t first = (blocks.begin + row / table.width % block_count) * config.block_out();
      for (int64_t lane = 0; lane < int64_t{config.batch()} * config.block_out(); ++lane) {
        lanes.push_back(values[std::min(first + (lane & (config.block_out() - 1)), std::ssize(values) - 1)]);
      }
    }
  }
  return lanes;
}

// The buffers are laid out as:  INP inputs, residual;  WGT weights, residual;  ACC sums, scratch, parameters.
class Tiler {
 public:
  Tiler(const Workload& workload, const Schedule& schedule, const SlotSizes& sizes, const ExtraSlots& extra,
        BufferCursors& cursors)
      : workload_(workload),
        plan_(workload.plan()),
        schedule_(schedule),
        cursors_(cursors),
        program_{.output = plan_.output,
                 .output_shape = plan_.stencil.output,
                 .gemm_steps = workload.gemm_steps(schedule.padding)},
        scales_(program_, workload.config(), cursors.scales),
        products_(
            program_, workload,
            {schedule.chunk_taps, schedule.chunk_blocks, schedule.padding, workload.walk(schedule.slide)},
            first_slots(
                Memory::kInp, sizes.input, schedule.input_slots,
                sizes.residual_block * extra.residual_blocks * extra.residual_slots + sizes.rows.inputs,
                cursors.inputs),
            first_slots(Memory::kWgt, sizes.weights, schedule.weight_slots,
                        sizes.residual_weights + sizes.rows.weights, cursors.weights),
            scales_),
        residual_(program_, workload, {.blocks = extra.residual_blocks},
                  Slots(products_.input_slots().end(), sizes.residual_block * extra.residual_blocks,
                        extra.residual_slots),
                  Slots(products_.weight_slots().end(), sizes.residual_weights, 1), scales_),
        tile_rows_(sizes.sums),
        sums_(first_slots(Memory::kAcc, sizes.sums, schedule.sum_slots,
                          sizes.scratch + sizes.parameters * extra.parameter_slots + sizes.rows.sums,
                          cursors.sums)),
        parameters_(sums_.end() + sizes.scratch, sizes.parameters, extra.parameter_slots) {}

  TileProgram run() && {
    const Passes& passes = plan_.epilogue.passes;
    const auto first_to_look_up =
        std::ranges::find_if(passes, [](const Pass& pass) { return !pass.table.empty(); });
    if (first_to_look_up != passes.end()) load_table(first_to_look_up->table);
    for (const Phase& phase : workload_.phases(schedule_.padding)) {
      for (OutputTile& tile : tiles_of(phase)) compute_tile(phase, tile);
    }
    store_high_plane();
    cursors_ = {{residual_.input_slots().end(), products_.input_slots().last_end()},
                {residual_.weight_slots().end(), products_.weight_slots().last_end()},
                {parameters_.end(), sums_.last_end()},
                scales_.last_end()};
    return std::move(program_);
  }

 private:
  template <typename Op>
  void add(Op op) {
    program_.ops.emplace_back(std::move(op));
  }

  // They leave room for `rest` elements behind them.
  Slots first_slots(Memory buffer, int64_t size, int64_t count, int64_t rest,
                    const BufferCursor& cursor) const {
    return {cursor.base_for(size * count + rest, workload_.config().depth(buffer)), size, count,
            cursor.last_slot};
  }

  std::vector<OutputTile> tiles_of(const Phase& phase) const {
    std::vector<OutputTile> tiles;
    for (int64_t image = 0; image < plan_.stencil.output.images; ++image) {
      for (const Span rows : Span{0, phase.rows.outputs}.pieces(schedule_.tile_pixels.y)) {
        for (const Span columns : Span{0, phase.columns.outputs}.pieces(schedule_.tile_pixels.x)) {
          for (const Span blocks : Span{0, workload_.output_blocks()}.pieces(schedule_.tile_blocks)) {
            tiles.push_back({image, {rows, columns}, blocks});
          }
        }
      }
    }
    if (schedule_.order == LoopOrder::kChannelsOuter)
      std::ranges::stable_sort(tiles, {}, &OutputTile::blocks);
    return tiles;
  }

  void compute_tile(const Phase& phase, OutputTile& tile) {
    const auto sums_at = [&](int64_t base) {
      const Extent pixels{tile.pixels.rows.size(), tile.pixels.columns.size()};
      return program_.add_tile({Tile::Kind::kSums, base, pixels, tile.blocks.size()});
    };
    tile.sums = sums_at(sums_.take());
    std::vector<TileId> work_tiles{tile.sums};
    for (int index = 0; index < plan_.scratch_tiles(); ++index)
      work_tiles.push_back(sums_at(sums_.end() + index * tile_rows_));

    tile.maximum = plan_.stencil.maximum;
    if (plan_.stencil.maximum_on_alu()) tile.maximum_via = work_tiles[kScratch];
    tile.fused = fused_pass(phase, 0);
    products_.add(plan_.stencil.terms, plan_.stencil.top_place(), phase.rows, phase.columns, tile);
    products_.start(tile);
    tile.maximum_via.reset();
    store_high_plane();

    apply_epilogue(phase, tile, work_tiles);
    store({tile.sums,
           {plan_.output, plan_.stencil.output, tile.image, output_slice(phase.rows, tile.pixels.rows),
            output_slice(phase.columns, tile.pixels.columns), tile.blocks}});
  }

  void store(Store low) {
    if (!is_wide(plan_.stencil.output.type)) return add(low);
    Store high = low;
    high.to.plane = kHighPlane;
    if (workload_.config().extensions.wide_store) {
      low.byte = Memory::kOutLow;
      high.byte = Memory::kOutHigh;
      add(low);
      return add(high);
    }
    add(low);
    awaiting_high_plane_ = high;
    if (schedule_.sum_slots == 1) store_high_plane();
  }

  // The high plane is shifted down in place, which has to wait for the low plane's STORE. With a second slot,
  // the next tile's products fill that wait.
  void store_high_plane() {
    if (!awaiting_high_plane_) return;
    const Store high = *std::exchange(awaiting_high_plane_, std::nullopt);
    const Rectangle whole = program_.tiles[high.sums].whole();
    add(Alu{AluOp::kAdd, high.sums, whole, Alu::Immediate{}, -plan_.epilogue.result_offset});
    add(Alu{AluOp::kShr, high.sums, whole, Alu::Immediate{}, kPlaneBits});
    add(high);
  }

  void load_table(const std::vector<int8_t>& table) {
    if (std::exchange(loaded_table_, &table) != &table) add(LoadTable{table});
  }

  void apply_epilogue(const Phase& phase, const OutputTile& tile, const std::vector<TileId>& work_tiles) {
    const std::vector<TilePart> parts = parts_by_region(phase.parameters, tile);
    const Rectangle whole = tile.local(tile.pixels);
    const TileId parameters = load_parameters(phase, tile, parts);
    const bool has_corrections = plan_.stencil.runtime_corrections.has_value();
    int64_t next_row = has_corrections ? tile.blocks.size() : 0;
    for (size_t index = 0; index < plan_.epilogue.passes.size(); ++index) {
      const Pass& pass = plan_.epilogue.passes[index];
      const OperandTable& table = phase.parameters.tables[index];
      const TileId target = work_tiles[pass.tile];
      if (pass.fused) continue;
      if (pass.follows_products && has_corrections)
        add(Alu{AluOp::kAdd, tile.sums, whole, Alu::Rows{.parameters = parameters, .per_block = true}});
      switch (pass.kind) {
        case Pass::Kind::kAlu:
          for (size_t part = 0; part < (table.by_region ? parts.size() : 1); ++part) {
            apply_pass(pass, table, target,
                       table.by_region  ? parts[part].pixels
                       : pass.one_pixel ? kFirstPixel
                                        : whole,
                       {parameters, next_row, table.width, table.by_channel});
            next_row += table.rows(1, tile.blocks.size());
          }
          break;
        case Pass::Kind::kCopy: add(Clear{target, whole}); [[fallthrough]];
        case Pass::Kind::kCombine:
          add(Alu{pass.operation, target, whole, Alu::Sums{work_tiles[pass.source], pass.one_pixel}});
          break;
        case Pass::Kind::kAddProducts:
        case Pass::Kind::kAddResidual:
        case Pass::Kind::kAddColumnSums:
          add_through_array(pass, phase,
                            {.image = tile.image,
                             .pixels = tile.pixels,
                             .blocks = tile.blocks,
                             .sums = target,
                             .started = !pass.starts_tile,
                             .fused = fused_pass(phase, index + 1)});
          break;
        case Pass::Kind::kRowSteps: add_row_steps(tile, work_tiles); break;
      }
    }
  }

  std::optional<FusedPass> fused_pass(const Phase& phase, size_t index) const {
    const Passes& passes = plan_.epilogue.passes;
    if (index == passes.size() || !passes[index].fused) return {};
    return FusedPass{&passes[index], &phase.parameters.tables[index], &phase.parameters};
  }

  // They have tables of their own, so an epilogue that has one loads it for each tile.
  void add_row_steps(const OutputTile& tile, const std::vector<TileId>& work_tiles) {
    if (!rows_) rows_.emplace(program_, workload_);
    if (std::exchange(loaded_table_, nullptr) != nullptr) rows_->forget_table();
    rows_->add_steps(tile, work_tiles);
  }

  void add_through_array(const Pass& pass, const Phase& phase, OutputTile tile) {
    if (pass.one_pixel) return add_to_first_pixel(pass, tile);
    if (pass.kind == Pass::Kind::kAddProducts) {
      products_.add(plan_.stencil.terms, pass.place, phase.rows, phase.columns, tile);
      products_.start(tile);
      return;
    }
    const Extent size = plan_.stencil.output.size;
    residual_.add({&*plan_.epilogue.residual, 1}, pass.place, phase.rows.at_outputs(size.y),
                  phase.columns.at_outputs(size.x), tile);
  }

  void add_to_first_pixel(const Pass& pass, OutputTile tile) {
    const bool sums_columns = pass.kind == Pass::Kind::kAddColumnSums;
    const std::vector<Term> terms =
        sums_columns ? column_sum_terms(plan_.stencil) : std::vector{plan_.epilogue.residual.value()};
    tile.pixels = kFirstPixel;
    (sums_columns ? products_ : residual_).add(terms, pass.place, {}, {}, tile);
    for (const Term& term : terms) {
      if (!term.has_place(pass.place)) continue;
      for (const Span block : tile.blocks.pieces(1))
        program_.gemm_steps += workload_.input_blocks(term, block).size();
    }
  }

  void apply_pass(const Pass& pass, const OperandTable& table, TileId sums, const Rectangle& pixels,
                  const Alu::Rows& rows) {
    Alu alu{pass.operation, sums, pixels, Alu::Immediate{}, table.immediate.value_or(pass.immediate),
            pass.clamp};
    if (!table.immediate && table.width > 0) alu.operand = rows;
    if (pass.operation == AluOp::kAdd && table.immediate == 0) return;
    if (!pass.table.empty()) load_table(pass.table);
    add(alu);
  }

  // Gives kNoTile if all operands are immediates.
  TileId load_parameters(const Phase& phase, const OutputTile& tile, const std::vector<TilePart>& parts) {
    const auto& corrections = plan_.stencil.runtime_corrections;
    const std::vector<OperandTable>& tables = phase.parameters.tables;
    int64_t rows = corrections ? tile.blocks.size() : 0;
    for (const OperandTable& table : tables) rows += table.rows(std::ssize(parts), tile.blocks.size());
    if (rows == 0) return kNoTile;

    Slots::Key key{phase.rows.first_output, phase.columns.first_output, tile.blocks.size()};
    if (corrections) key.push_back(tile.image);
    const auto varies = [&](bool OperandTable::* way) {
      return std::ranges::any_of(tables, [&](const OperandTable& it) { return it.*way && !it.in_scale; });
    };
    if (corrections || varies(&OperandTable::by_channel)) key.push_back(tile.blocks.begin);
    if (varies(&OperandTable::by_region)) key.insert(key.end(), {parts.front().region, parts.back().region});

    return parameters_.find_or_load(key, [&](int64_t base) {
      const auto [constants, is_new] =
          constants_.try_emplace(key, static_cast<int32_t>(program_.constants.size()));
      if (is_new)
        program_.constants.push_back(operand_rows(workload_.config(), phase.parameters, parts, tile.blocks));
      LoadParameters load{.tile = program_.add_tile({Tile::Kind::kParameters, base, {}, rows}),
                          .constants = constants->second};
      if (corrections) {
        const int64_t bytes = workload_.output_blocks() * workload_.config().element_bytes(Memory::kAcc);
        load.corrections = {*corrections, {plan_.stencil.output.images, {}, bytes}, tile.image, {}, {},
                            tile.blocks};
      }
      add(load);
      return load.tile;
    });
  }

  const Workload& workload_;
  const LayerPlan& plan_;
  const Schedule& schedule_;
  BufferCursors& cursors_;
  TileProgram program_;
  ScaleBuffer scales_;
  Accumulator products_;
  Accumulator residual_;
  int64_t tile_rows_;
  Slots sums_;
  Slots parameters_;
  std::map<Slots::Key, int32_t> constants_;
  const std::vector<int8_t>* loaded_table_ = nullptr;
  std::optional<RowTiler> rows_;
  std::optional<Store> awaiting_high_plane_;
};

}  // namespace

TileProgram tile_layer(const Workload& workload, const Schedule& schedule, BufferCursors& cursors) {
  const SlotSizes sizes = slot_sizes(workload, schedule);
  return Tiler(workload, schedule, sizes, extra_slots(workload, schedule, sizes), cursors).run();
}

TileProgram tile_layer(const Workload& workload, const Schedule& schedule) {
  BufferCursors cursors;
  return tile_layer(workload, schedule, cursors);
}

}  // namespace vtakit::accel
