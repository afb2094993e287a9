#include "compiler/vta/schedule/row_tiling.h"

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// REQUANT's bias and scale word.
constexpr int64_t kSpreadRows = 2;

Span all_blocks(const Workload& workload) { return {0, workload.output_blocks()}; }

// Of a statistic: each lane is a pixel's.
int64_t statistic_rows(const Config& config, int64_t pixels) { return ceil_div(pixels, config.block_out()); }

WeightChunk mask_weights(const Workload& workload, const Term& mask) {
  return {workload, mask, {all_blocks(workload), workload.input_blocks(mask, all_blocks(workload))}};
}

// Some of a tile's pixels in one column. They take evenly spaced pixels from one column of the mask, or all
// the same one.
struct MaskRun {
  Rectangle pixels;  // counted from the tile's corner
  TensorSlice from;
};

std::vector<MaskRun> mask_runs(const RowPlan::Mask& mask, Extent size, const OutputTile& tile) {
  const Extent mask_size = mask.shape.size;
  const Span rows = tile.pixels.rows;
  std::vector<MaskRun> runs;
  for (const Span column : tile.pixels.columns.pieces(1)) {
    const auto source = [&](int64_t y) -> int64_t {
      return mask.pixels[(tile.image * size.y + y) * size.x + column.begin];
    };
    for (int64_t first = rows.begin, end = 0; first < rows.end; first = end) {
      const int64_t image = source(first) / mask_size.area();
      const int64_t step =
          std::max<int64_t>(source(std::min(first + 1, rows.end - 1)) - source(first), 0) / mask_size.x;
      const auto continues = [&](int64_t y) {
        return source(y) == source(y - 1) + step * mask_size.x && source(y) / mask_size.area() == image;
      };
      end = first + 1;
      while (end < rows.end && continues(end)) ++end;
      const int64_t row = source(first) / mask_size.x % mask_size.y;
      runs.push_back({tile.local({{first, end}, column}),
                      {.id = mask.term.input,
                       .shape = mask.shape,
                       .image = image,
                       .rows = step == 0 ? Slice{row} : Slice{row, step, end - first},
                       .columns = {source(first) % mask_size.x}}});
    }
  }
  return runs;
}

}  // namespace

RowDemand row_demand(const Workload& workload, int64_t pixels) {
  const RowPlan* plan = workload.stencil().row_plan.get();
  if (plan == nullptr) return {};
  RowDemand demand{.sums = std::ssize(plan->constants) + kSpreadRows * pixels +
                           plan->statistics * statistic_rows(workload.config(), pixels),
                   .micro_ops = std::max(workload.output_blocks(), kSpreadRows)};
  if (plan->mask) {
    const WeightChunk weights = mask_weights(workload, plan->mask->term);
    demand.inputs = plan->mask->term.planes() * pixels * weights.bounds().input_blocks.size();
    demand.weights = weights.elements();
    demand.micro_ops = std::max(demand.micro_ops, weights.block_pairs());
  }
  return demand;
}

double row_cycles(const Workload& workload, int64_t pixels) {
  using enum RowStep::Kind;
  constexpr double kWait = 2;  // for the step before, beyond an instruction's usual overhead
  const Config& config = workload.config();
  double cycles = 0;
  for (const RowStep& step : workload.stencil().row_plan->steps) {
    const bool is_on_statistic = step.target >= kFirstStatistic && step.kind != kReduce;
    const int64_t rows = step.kind == kOnPadding ? pixels
                         : is_on_statistic       ? statistic_rows(config, pixels)
                                                 : pixels * workload.output_blocks();
    cycles += kWait + rows * (step.kind == kWithVariable && step.operation != AluOp::kCopy ? 2 : 1);
    if (step.kind == kWithStatistics) cycles += kWait + 2 * kSpreadRows * pixels;
    if (!step.table.empty()) cycles += config.dram_latency + kLookupElements;
  }
  return cycles;
}

RowTiler::RowTiler(TileProgram& program, const Workload& workload)
    : program_(program),
      workload_(workload),
      config_(workload.config()),
      plan_(*workload.stencil().row_plan) {}

void RowTiler::add_steps(const OutputTile& tile, std::span<const TileId> work_tiles) {
  if (constants_ == kNoTile) load_constants();
  int64_t free_end = program_.tiles[constants_].base;
  const auto allocate = [&](Extent pixels, int64_t blocks) {
    free_end -= pixels.area() * blocks;
    return program_.add_tile({Tile::Kind::kSums, free_end, pixels, blocks});
  };
  const Extent pixels = program_.tiles[tile.sums].pixels;
  const TileId spread = allocate(pixels, kSpreadRows);
  variables_.assign(work_tiles.begin(), work_tiles.end());
  variables_.resize(kFirstStatistic, kNoTile);
  for (int index = 0; index < plan_.statistics; ++index)
    variables_.push_back(allocate({statistic_rows(config_, pixels.area()), 1}, 1));
  for (const RowStep& step : plan_.steps) add_step(step, tile, spread);
}

void RowTiler::add_step(const RowStep& step, const OutputTile& tile, TileId spread) {
  std::vector<TileOp>& ops = program_.ops;
  const TileId target = variables_[step.target];
  Alu alu{.operation = step.operation,
          .sums = target,
          .pixels = program_.tiles[target].whole(),
          .immediate = step.immediate,
          .clamp = step.clamp};
  if (!step.table.empty()) load_table(step.table);
  switch (step.kind) {
    case RowStep::Kind::kWithImmediate: break;
    case RowStep::Kind::kWithConstants:
      alu.operand = Alu::Rows{constants_, step.operands[0], std::ssize(step.operands)};
      break;
    case RowStep::Kind::kWithVariable: alu.operand = Alu::Sums{variables_[step.operands[0]]}; break;
    case RowStep::Kind::kWithStatistics: {
      Spread operands{.to = spread};
      for (const Variable statistic : step.operands) operands.statistics.push_back(variables_[statistic]);
      ops.emplace_back(std::move(operands));
      alu.operand = Alu::OwnPixel{spread};
      break;
    }
    case RowStep::Kind::kOnPadding:
      if (workload_.stencil().output.channels % config_.block_out() == 0) return;
      alu.operand = Alu::Rows{constants_, step.operands[0]};
      alu.first_block = workload_.output_blocks() - 1;
      break;
    case RowStep::Kind::kReduce:
      ops.emplace_back(Reduce{step.operation, target, variables_[step.operands[0]], step.immediate});
      return;
    case RowStep::Kind::kLoadMask: return load_mask(tile, target);
  }
  ops.emplace_back(alu);
}

void RowTiler::load_constants() {
  const int64_t block = config_.block_out();
  const int64_t last_channel = (workload_.stencil().output.channels - 1) % block;
  std::vector<int32_t>& lanes = program_.constants.emplace_back();
  for (const RowPlan::Constant& constant : plan_.constants) {
    for (int64_t lane = 0; lane < config_.batch() * block; ++lane)
      lanes.push_back(lane % block <= last_channel ? constant.in_channels : constant.in_padding);
  }
  const int64_t rows = std::ssize(plan_.constants);
  constants_ = program_.add_tile({Tile::Kind::kParameters, config_.depth(Memory::kAcc) - rows, {}, rows});
  program_.ops.emplace_back(
      LoadParameters{.tile = constants_, .constants = static_cast<int32_t>(program_.constants.size() - 1)});
}

// INTERPOLATE may read any segment, so the first load fills them all. Later ones stop where nothing differs.
void RowTiler::load_table(const std::vector<int8_t>& table) {
  const int64_t segment_bytes = config_.element_bytes(Memory::kTable);
  const std::vector<int8_t> before = table_;
  table_.resize(kSegments * segment_bytes);
  std::ranges::copy(table, table_.begin());
  const auto end =
      std::ranges::mismatch(table_.rbegin(), table_.rend(), before.rbegin(), before.rend()).in1.base();
  const int64_t size_bytes = round_up(end - table_.begin(), segment_bytes);
  if (size_bytes > 0) program_.ops.emplace_back(LoadTable{{table_.begin(), table_.begin() + size_bytes}});
}

void RowTiler::load_mask(const OutputTile& tile, TileId sums) {
  const RowPlan::Mask& mask = *plan_.mask;
  std::vector<TileOp>& ops = program_.ops;
  if (mask_weights_ == kNoTile) {
    mask_chunk_ = static_cast<WeightChunkId>(program_.weights.size());
    const int64_t elements = program_.weights.emplace_back(mask_weights(workload_, mask.term)).elements();
    mask_weights_ =
        program_.add_tile({Tile::Kind::kWeights, config_.depth(Memory::kWgt) - elements, {}, elements});
    ops.emplace_back(LoadWeights{mask_weights_, mask_chunk_});
  }

  const Rectangle whole = program_.tiles[sums].whole();
  const Span blocks = program_.weights[mask_chunk_].bounds().input_blocks;
  const std::vector<MaskRun> runs = mask_runs(mask, workload_.stencil().output.size, tile);
  const bool overwrites = config_.extensions.overwrite && runs.size() == 1;
  if (!overwrites) ops.emplace_back(Clear{sums, whole});
  int64_t free_end = config_.depth(Memory::kInp);
  const int top_plane = mask.term.planes() - 1;
  for (int plane = top_plane; plane >= 0; --plane) {
    if (plane < top_plane) ops.emplace_back(Alu{AluOp::kShr, sums, whole, Alu::Immediate{}, -kPlaneBits});
    for (auto [pixels, from] : runs) {
      from.blocks = blocks;
      from.plane = plane;
      free_end -= from.rows.count * blocks.size();
      const TileId inputs =
          program_.add_tile({Tile::Kind::kInputs, free_end, {from.rows.count, 1}, blocks.size()});
      ops.emplace_back(LoadInputs{inputs, from});
      ops.emplace_back(
          Gemm{.sums = sums,
               .inputs = inputs,
               .weights = mask_weights_,
               .chunk = mask_chunk_,
               .rows = {.outputs = pixels.rows, .taps = {0, 1}, .stride = from.rows.count > 1 ? 1 : 0},
               .columns = {.outputs = pixels.columns, .taps = {0, 1}},
               .overwrite = overwrites && plane == top_plane});
    }
  }
}

}  // namespace vtakit::accel
