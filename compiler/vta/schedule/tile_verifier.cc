#include "compiler/vta/schedule/tile_verifier.h"

#include <map>

#include "compiler/vta/schedule/tile_printer.h"
#include "support/error.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

bool covers(const Rectangle& outer, const Rectangle& inner) {
  return inner.area() > 0 && inner.within(outer) == inner;
}

bool covers(int64_t size, Span inner) { return !inner.empty() && inner.begin >= 0 && inner.end <= size; }

// Some pixels and blocks of a tile.
struct Cuboid {
  Rectangle pixels;
  Span blocks;

  int64_t volume() const { return pixels.area() * blocks.size(); }
  int64_t overlap(const Cuboid& other) const {
    return Cuboid{pixels.within(other.pixels), blocks.within(other.blocks)}.volume();
  }
};

// The pieces do not overlap.
bool covers(const std::vector<Cuboid>& pieces, const Cuboid& inner) {
  int64_t covered = 0;
  for (const Cuboid& piece : pieces) covered += piece.overlap(inner);
  return covered == inner.volume();
}

bool takes(const AluOperands& operands, const Alu& alu) {
  if (const auto* rows = std::get_if<Alu::Rows>(&alu.operand)) return rows->width == operands.source_rows;
  if (std::holds_alternative<Alu::Sums>(alu.operand)) return operands.source_rows == 1;
  if (std::holds_alternative<Alu::OwnPixel>(alu.operand)) return operands.source_rows > 0;
  return operands.source_rows == 0 || operands.immediate == AluImmediate::kReplacesSource;
}

class TileVerifier {
 public:
  TileVerifier(const Config& config, const TileProgram& program)
      : config_(config),
        program_(program),
        states_(program.tiles.size()),
        output_blocks_(ceil_div(program.output_shape.channels, config.block_out())),
        stored_(plane_count(program.output_shape.type) * program.output_shape.pixels() * output_blocks_) {}

  void run() {
    for (const TileOp& op : program_.ops) {
      op_ = &op;
      std::visit([this](const auto& alternative) { check(alternative); }, op);
    }
    require(gemm_steps_ == program_.gemm_steps, "it takes {} GEMM steps, but the layer needs {}", gemm_steps_,
            program_.gemm_steps);
    require(stored_count_ == std::ssize(stored_), "it stores {} of the output's {} blocks", stored_count_,
            stored_.size());
  }

 private:
  struct TileState {
    std::vector<Cuboid> written;
    std::optional<TileId> overwritten_by;
    std::optional<Span> blocks;  // the tensor's, for inputs and sums
    WeightChunkId chunk = 0;
  };

  template <typename... Args>
  [[noreturn]] void reject(fmt::format_string<const Args&...> format, const Args&... args) const {
    fail("op {}, `{}`: {}", op_ - program_.ops.data(), to_string(program_, *op_),
         fmt::vformat(format, fmt::make_format_args(args...)));
  }

  void expect(bool condition, const char* otherwise) const {
    if (!condition) reject("{}", otherwise);
  }

  std::string name(TileId id) const { return tile_name(program_, id); }

  // An op with a bad index cannot be printed, so each check looks up all of its op's indices first.
  template <typename T>
  const T& entry(const std::vector<T>& list, int32_t index, const char* what) const {
    require(index >= 0 && index < std::ssize(list), "op {}: there is no {} {}", op_ - program_.ops.data(),
            what, index);
    return list[index];
  }
  const Tile& tile(TileId id) const { return entry(program_.tiles, id, "tile"); }

  void check_part(TileId id, Tile::Kind kind, const Rectangle& part) const {
    if (tile(id).kind != kind) reject("{} is the wrong kind of tile", name(id));
    if (!covers(tile(id).whole(), part))
      reject("it reaches outside the {}x{} pixels of {}", tile(id).pixels.y, tile(id).pixels.x, name(id));
  }

  TileState& write(TileId id, Tile::Kind kind, const Rectangle& part, std::optional<Span> blocks = {}) {
    check_part(id, kind, part);
    const Tile& written = tile(id);
    const int64_t depth = config_.depth(written.buffer());
    if (!covers(depth, {written.base, written.end()}))
      reject("{} holds only {} elements", name_of(written.buffer()), depth);

    std::map<int64_t, TileId>& resident = resident_[written.buffer()];
    auto other = resident.upper_bound(written.base);
    while (other != resident.end() && tile(other->second).base < written.end()) {
      if (other->second != id) states_[other->second] = {.overwritten_by = id};
      other = resident.erase(other);
    }
    resident.emplace_hint(other, written.end(), id);

    TileState& state = states_[id];
    state.overwritten_by.reset();
    const Cuboid piece{part, blocks.value_or(Span{0, written.blocks})};
    if (covers(state.written, piece)) return state;
    std::erase_if(state.written, [&](const Cuboid& earlier) { return earlier.overlap(piece) > 0; });
    state.written.push_back(piece);
    return state;
  }

  TileState& read(TileId id, Tile::Kind kind, const Rectangle& part, std::optional<Span> blocks = {}) {
    check_part(id, kind, part);
    TileState& state = states_[id];
    if (state.overwritten_by) reject("{} has been overwritten by {}", name(id), name(*state.overwritten_by));
    if (!covers(state.written, {part, blocks.value_or(Span{0, tile(id).blocks})}))
      reject("{} is read before it is written", name(id));
    return state;
  }

  void check_slice(const TensorSlice& slice, const Tile& on_chip, int64_t tensor_blocks) const {
    expect(on_chip.pixels == Extent{slice.rows.count, slice.columns.count} &&
               on_chip.blocks == slice.blocks.size(),
           "the tile and the slice differ in shape");
    expect(covers(slice.shape.images, {slice.image, slice.image + 1}) &&
               covers(tensor_blocks, slice.blocks) &&
               covers(plane_count(slice.shape.type), {slice.plane, slice.plane + 1}),
           "it reaches outside the tensor");
  }

  void check(const LoadInputs& load) {
    const Tile& inputs = tile(load.tile);
    check_slice(load.from, inputs, ceil_div(load.from.shape.channels, config_.block_in()));
    write(load.tile, Tile::Kind::kInputs, inputs.whole()).blocks = load.from.blocks;
  }

  void check(const LoadWeights& load) {
    const Tile& weights = tile(load.tile);
    const WeightChunk& chunk = entry(program_.weights, load.chunk, "chunk of weights");
    expect(weights.end() - weights.base == chunk.elements(), "the tile and the weights differ in size");
    write(load.tile, Tile::Kind::kWeights, weights.whole()).chunk = load.chunk;
  }

  void check(const LoadParameters& load) {
    const Tile& parameters = tile(load.tile);
    const int64_t lanes = std::ssize(entry(program_.constants, load.constants, "list of constants"));
    const int64_t constant_rows =
        parameters.blocks - (load.corrections ? load.corrections->blocks.size() : 0);
    expect(lanes == constant_rows * config_.batch() * config_.block_out(),
           "the tile and the constants differ in size");
    write(load.tile, Tile::Kind::kParameters, parameters.whole());
  }

  void check(const LoadScales& load) {
    const Tile& scales = tile(load.tile);
    const int64_t lanes = std::ssize(entry(program_.constants, load.constants, "list of constants"));
    expect(lanes == scales.blocks * 2 * config_.block_out(), "the tile and the constants differ in size");
    write(load.tile, Tile::Kind::kScales, scales.whole());
  }

  void check(const LoadTable& /*load*/) { has_table_ = true; }

  void check(const Clear& clear) { write(clear.sums, Tile::Kind::kSums, clear.pixels); }

  void check(const Gemm& gemm) {
    const Tile& sums = tile(gemm.sums);
    tile(gemm.inputs);
    if (gemm.requantize) tile(gemm.requantize->scales);
    const Tile& weights = tile(gemm.weights);
    const WeightChunk& chunk = entry(program_.weights, gemm.chunk, "chunk of weights");
    const WeightChunk::Bounds& bounds = chunk.bounds();
    const bool is_uniform = chunk.term().is_uniform();

    const WeightChunkId loaded = read(gemm.weights, Tile::Kind::kWeights, weights.whole()).chunk;
    expect(loaded == gemm.chunk ||
               (is_uniform && program_.weights[loaded].uniform_elements() == chunk.uniform_elements()),
           "its tile of weights holds another chunk");
    expect(is_uniform ||
               (covers(bounds.rows.count, gemm.rows.taps) && covers(bounds.columns.count, gemm.columns.taps)),
           "the weights lack some of its taps");

    const auto reached = [](const GemmAxis& axis) {
      return Span{axis.first_input, axis.input(axis.outputs.size() - 1, axis.taps.size() - 1) + 1};
    };
    const TileState& inputs =
        read(gemm.inputs, Tile::Kind::kInputs, {reached(gemm.rows), reached(gemm.columns)});
    expect(inputs.blocks == bounds.input_blocks, "the inputs and the weights are of different channels");

    const Span blocks = gemm.blocks(sums);
    expect(covers(sums.blocks, blocks), "it reaches outside the blocks of its sums");
    TileState& state = gemm.overwrite ? write(gemm.sums, Tile::Kind::kSums, gemm.pixels(), blocks)
                                      : read(gemm.sums, Tile::Kind::kSums, gemm.pixels(), blocks);
    expect(sums.blocks == bounds.output_blocks.size() &&
               state.blocks.value_or(bounds.output_blocks) == bounds.output_blocks,
           "the sums and the weights are of different channels");
    state.blocks = bounds.output_blocks;
    check_modes(gemm, blocks);
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
      const int64_t pairs = chunk.inputs_of(block).size();
      expect(pairs > 0 || !gemm.overwrite, "a block of the sums has no products to overwrite it");
      expect(pairs > 0 || !gemm.requantize, "a block of the sums has no products to requantise it");
      gemm_steps_ += gemm.pixels().area() * gemm.rows.taps.size() * gemm.columns.taps.size() * pairs;
    }
  }

  void check_modes(const Gemm& gemm, Span blocks) {
    const Extensions& has = config_.extensions;
    expect(!gemm.overwrite || has.overwrite, "the config lacks the overwrite extension");
    expect(!gemm.maximum || has.max_mode, "the config lacks the max_mode extension");
    expect(!program_.weights[gemm.chunk].walk() || has.sliding_window,
           "the config lacks the sliding_window extension");
    if (!gemm.requantize) return;
    const Requantization& it = *gemm.requantize;
    expect(has.fused_requantize, "the config lacks the fused_requantize extension");
    expect(!it.residual_factor || has.fused_residual, "the config lacks the fused_residual extension");
    read(it.scales, Tile::Kind::kScales, tile(it.scales).whole());
    expect(covers(tile(it.scales).blocks, {it.first, it.first + blocks.size()}),
           "it reaches outside its scales");
  }

  void check(const Alu& alu) {
    const Tile& sums = tile(alu.sums);
    if (const auto* rows = std::get_if<Alu::Rows>(&alu.operand)) {
      const Tile& parameters = tile(rows->parameters);
      read(rows->parameters, Tile::Kind::kParameters, parameters.whole());
      expect(covers(parameters.blocks, {rows->first, rows->end(sums.blocks)}),
             "it reaches outside its parameters");
    } else if (const auto* other = std::get_if<Alu::Sums>(&alu.operand)) {
      expect(tile(other->tile).pixels == sums.pixels && tile(other->tile).blocks == sums.blocks,
             "its two tiles differ in shape");
      read(other->tile, Tile::Kind::kSums, other->one_pixel ? kFirstPixel : alu.pixels);
    } else if (const auto* own = std::get_if<Alu::OwnPixel>(&alu.operand)) {
      expect(tile(own->tile).pixels == sums.pixels &&
                 tile(own->tile).blocks == alu_operation(alu.operation).operands.source_rows,
             "its operands are not those of its pixels");
      read(own->tile, Tile::Kind::kSums, alu.pixels);
    }
    const AluOperation& operation = alu_operation(alu.operation);
    if (operation.reads_dst() || alu.first_block != 0) {
      read(alu.sums, Tile::Kind::kSums, alu.pixels);
    } else {
      write(alu.sums, Tile::Kind::kSums, alu.pixels);
    }

    expect(covers(sums.blocks, {alu.first_block, sums.blocks}), "it reaches outside its blocks");
    expect(operation.flow == AluFlow::kUpdate || operation.flow == AluFlow::kCopy,
           "that operation mixes lanes");
    expect(operation.exists_with(config_.extensions), "the config lacks that operation");
    expect(takes(operation.operands, alu), "the operation takes other operands");
    expect(has_table_ || operation.operands.table_elements == 0, "no table has been loaded");
  }

  void check_statistic(const Tile& statistic, const Tile& of) const {
    expect(config_.extensions.reduce, "the config lacks the reduce extension");
    expect(statistic.end() - statistic.base == ceil_div(of.pixels.area(), config_.block_out()),
           "a statistic does not have a lane for each pixel");
  }

  void check(const Reduce& reduce) {
    const Tile& sums = tile(reduce.sums);
    const Tile& statistic = tile(reduce.statistic);
    check_statistic(statistic, sums);
    expect(alu_operation(reduce.operation).flow == AluFlow::kReduce, "that operation is no reduction");
    expect(sums.blocks == output_blocks_, "its tile does not have all the channels");
    write(reduce.statistic, Tile::Kind::kSums, statistic.whole());
    read(reduce.sums, Tile::Kind::kSums, sums.whole());
  }

  void check(const Spread& spread) {
    const Tile& to = tile(spread.to);
    for (const TileId statistic : spread.statistics) tile(statistic);
    expect(to.blocks == std::ssize(spread.statistics), "it does not have a statistic for each block");
    write(spread.to, Tile::Kind::kSums, to.whole());
    for (const TileId statistic : spread.statistics) {
      check_statistic(tile(statistic), to);
      read(statistic, Tile::Kind::kSums, tile(statistic).whole());
    }
  }

  void check(const Store& store) {
    const Tile& sums = tile(store.sums);
    const TensorSlice& to = store.to;
    const Extent size = to.shape.size;
    const TileState& state = read(store.sums, Tile::Kind::kSums, sums.whole());
    expect(to.id == program_.output && to.shape == program_.output_shape, "that is not the layer's output");
    check_slice(to, sums, output_blocks_);
    const Memory plane = to.plane == kHighPlane ? Memory::kOutHigh : Memory::kOutLow;
    expect(store.byte == Memory::kOut ||
               (config_.extensions.wide_store && is_wide(to.shape.type) && store.byte == plane),
           "it cannot store that byte there");
    expect(to.rows.inside(size.y).size() == to.rows.count &&
               to.columns.inside(size.x).size() == to.columns.count,
           "it reaches outside the tensor");
    expect(state.blocks.value_or(to.blocks) == to.blocks, "the sums are of other channels");

    for (int64_t block = to.blocks.begin; block < to.blocks.end; ++block) {
      for (int64_t row = 0; row < to.rows.count; ++row) {
        const int64_t line =
            (((to.plane * to.shape.images + to.image) * output_blocks_ + block) * size.y + to.rows.at(row)) *
            size.x;
        for (int64_t column = 0; column < to.columns.count; ++column) {
          auto stored = stored_[line + to.columns.at(column)];
          expect(!stored, "part of that has been stored before");
          stored = true;
        }
      }
    }
    stored_count_ += sums.end() - sums.base;
  }

  const Config& config_;
  const TileProgram& program_;
  const TileOp* op_ = nullptr;
  std::vector<TileState> states_;
  // The tiles that each buffer holds, by their ends.
  std::map<Memory, std::map<int64_t, TileId>> resident_;
  bool has_table_ = false;
  int64_t gemm_steps_ = 0;
  int64_t output_blocks_;
  std::vector<bool> stored_;  // [plane][image][block][row][column]
  int64_t stored_count_ = 0;
};

}  // namespace

void verify(const Config& config, const TileProgram& program) {
  with_context("internal error in the tile program", [&] { TileVerifier(config, program).run(); });
}

}  // namespace vtakit::accel
