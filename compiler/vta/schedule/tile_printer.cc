#include "compiler/vta/schedule/tile_printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace vtakit::accel {
namespace {

// Ranges read as in NumPy: "3", "0:8", "1:8:2".
std::string range_text(const Slice& slice) {
  if (slice.count == 1) return std::to_string(slice.first);
  const int64_t end = slice.at(slice.count - 1) + (slice.step > 0 ? 1 : -1);
  return slice.step == 1 ? fmt::format("{}:{}", slice.first, end)
                         : fmt::format("{}:{}:{}", slice.first, end, slice.step);
}

std::string range_text(Span span) { return range_text(Slice{span.begin, 1, span.size()}); }

std::string clamp_text(Span clamp) { return fmt::format(" clamp {}..{}", clamp.begin, clamp.end - 1); }

std::string tensor_text(const TensorSlice& slice) {
  return fmt::format("%{}{}[{}, {}, {}, {}]", slice.id,
                     !is_wide(slice.shape.type)  ? ""
                     : slice.plane == kHighPlane ? ".high"
                                                 : ".low",
                     slice.image, range_text(slice.rows), range_text(slice.columns),
                     range_text(slice.blocks));
}

class OpPrinter {
 public:
  explicit OpPrinter(const TileProgram& program) : program_(program) {}

  std::string operator()(const LoadInputs& load) const {
    const TensorSlice& from = load.from;
    const bool is_padded = from.rows.inside(from.shape.size.y).size() < from.rows.count ||
                           from.columns.inside(from.shape.size.x).size() < from.columns.count;
    return fmt::format("{} = load {}{}", placed(load.tile), tensor_text(from),
                       is_padded ? fmt::format(" padded with {}", load.pad_value) : "");
  }

  std::string operator()(const LoadWeights& load) const {
    const WeightChunk& chunk = program_.weights.at(load.chunk);
    const Term& term = chunk.term();
    const WeightChunk::Bounds& bounds = chunk.bounds();
    const std::string outputs = range_text(bounds.output_blocks);
    const std::string inputs = range_text(bounds.input_blocks);
    const std::string source =
        term.runtime_weights
            ? fmt::format("%{}[{}, {}, {}]", *term.runtime_weights, load.image, outputs, inputs)
        : term.is_uniform()
            ? fmt::format("{}({})", term.group_inputs == 1 ? "diagonal" : "full", term.uniform_weight)
            : fmt::format("weights[{}, {}, {}, {}]", outputs, range_text(bounds.rows),
                          range_text(bounds.columns), inputs);
    return fmt::format(
        "{} = load {}{}{}{}", placed(load.tile), source,
        chunk.memory() == Memory::kWgt4Bit ? " from 4 bits" : "",
        is_gathered(term.runtime_memory) ? fmt::format(" as {}", name_of(term.runtime_memory)) : "",
        term.sample ? fmt::format(" for sample {}", *term.sample) : "");
  }

  std::string operator()(const LoadParameters& load) const {
    const bool has_constants = !program_.constants.at(load.constants).empty();
    return fmt::format("{} = load {}{}{}", placed(load.tile),
                       load.corrections ? tensor_text(*load.corrections) : "",
                       load.corrections && has_constants ? ", " : "", has_constants ? "constants" : "");
  }

  std::string operator()(const LoadScales& load) const { return placed(load.tile) + " = load constants"; }

  std::string operator()(const LoadTable& /*load*/) const { return "TABLE = load constants"; }

  std::string operator()(const Clear& clear) const {
    return fmt::format("{} {} = 0", part(clear.sums, clear.pixels), place(clear.sums));
  }

  // The inputs shown are those of the first tap.
  std::string operator()(const Gemm& gemm) const {
    const auto inputs = [](const GemmAxis& axis) {
      return range_text(Slice{axis.first_input, axis.stride, axis.outputs.size()});
    };
    const auto dilation = [](const GemmAxis& axis) { return axis.taps.size() > 1 ? axis.dilation : 1; };
    const Extent dilations{dilation(gemm.rows), dilation(gemm.columns)};
    const WeightChunk& chunk = program_.weights.at(gemm.chunk);
    const Span blocks = gemm.blocks(program_.tiles.at(gemm.sums));
    const std::string sums =
        !gemm.some_blocks ? part(gemm.sums, gemm.pixels())
                          : fmt::format("{}[{}, {}, {}]", name(gemm.sums), range_text(gemm.rows.outputs),
                                        range_text(gemm.columns.outputs), range_text(blocks));
    std::string text =
        fmt::format("{} {} {}{} {}[{}, {}], {}[{}, {}]", sums,
                    gemm.overwrite ? place(gemm.sums) + " =" : "+=", gemm.maximum ? "max " : "",
                    chunk.walk()             ? "window"
                    : chunk.term().depthwise ? "depthwise"
                                             : "gemm",
                    name(gemm.inputs), inputs(gemm.rows), inputs(gemm.columns), name(gemm.weights),
                    range_text(gemm.rows.taps), range_text(gemm.columns.taps));
    if (dilations.area() > 1) text += fmt::format(" dilation {}x{}", dilations.y, dilations.x);
    return gemm.requantize ? text + requantization_text(*gemm.requantize, blocks.size()) : text;
  }

  std::string operator()(const Alu& alu) const {
    std::string sums = part(alu.sums, alu.pixels);
    if (alu.first_block > 0) sums += fmt::format("[..., {}:]", alu.first_block);
    std::string text = alu_operation(alu.operation).reads_dst()
                           ? fmt::format("{} = {} {}", sums, name_of(alu.operation), sums)
                           : fmt::format("{} {} = {}", sums, place(alu.sums), name_of(alu.operation));
    const char* comma = alu_operation(alu.operation).reads_dst() ? "," : "";
    if (const auto* rows = std::get_if<Alu::Rows>(&alu.operand)) {
      const Span read{rows->first, rows->end(program_.tiles.at(alu.sums).blocks)};
      text += fmt::format("{} {}[{}]", comma, name(rows->parameters), range_text(read));
    } else if (const auto* other = std::get_if<Alu::Sums>(&alu.operand)) {
      text += fmt::format("{} {}", comma, part(other->tile, other->one_pixel ? kFirstPixel : alu.pixels));
    } else if (const auto* own = std::get_if<Alu::OwnPixel>(&alu.operand)) {
      text += fmt::format("{} {} by pixel", comma, part(own->tile, alu.pixels));
    }
    if (alu.immediate != 0 || std::holds_alternative<Alu::Immediate>(alu.operand))
      text += fmt::format(", {}", alu.immediate);
    if (alu.clamp) text += clamp_text(*alu.clamp);
    return text;
  }

  std::string operator()(const Reduce& reduce) const {
    return fmt::format("{} = {} {}{}", placed(reduce.statistic), name_of(reduce.operation), name(reduce.sums),
                       reduce.immediate != 0 ? fmt::format(", {}", reduce.immediate) : "");
  }

  std::string operator()(const Spread& spread) const {
    std::vector<std::string> names;
    for (const TileId statistic : spread.statistics) names.push_back(name(statistic));
    return fmt::format("{} = SPREAD {}", placed(spread.to), fmt::join(names, ", "));
  }

  std::string operator()(const Store& store) const {
    return fmt::format("{} = store {}{}", tensor_text(store.to), name(store.sums),
                       store.byte == Memory::kOut ? "" : fmt::format(" as {}", name_of(store.byte)));
  }

 private:
  std::string name(TileId id) const { return tile_name(program_, id); }

  std::string requantization_text(const Requantization& it, int64_t blocks) const {
    std::string text =
        fmt::format(" then REQUANT {}[{}]", name(it.scales), range_text(Span{it.first, it.first + blocks}));
    if (it.offset != 0) text += fmt::format(", {}", it.offset);
    if (it.residual_factor) text += fmt::format(" keeping {}", *it.residual_factor);
    return text + clamp_text(it.clamp);
  }

  std::string place(TileId id) const {
    const Tile& tile = program_.tiles.at(id);
    return fmt::format("@ {}[{}]", name_of(tile.buffer()), range_text(Span{tile.base, tile.end()}));
  }

  std::string placed(TileId id) const { return name(id) + " " + place(id); }

  std::string part(TileId id, const Rectangle& pixels) const {
    if (pixels == program_.tiles.at(id).whole()) return name(id);
    return fmt::format("{}[{}, {}]", name(id), range_text(pixels.rows), range_text(pixels.columns));
  }

  const TileProgram& program_;
};

}  // namespace

std::string tile_name(const TileProgram& program, TileId tile) {
  constexpr std::array kPrefixes{"in", "w", "sum", "p", "s"};  // by Tile::Kind
  return kPrefixes[static_cast<size_t>(program.tiles.at(tile).kind)] + std::to_string(tile);
}

std::string to_string(const TileProgram& program, const TileOp& op) {
  return std::visit(OpPrinter(program), op);
}

std::string to_string(const TileProgram& program) {
  std::string text;
  for (const TileOp& op : program.ops) text += "  " + to_string(program, op) + "\n";
  return text;
}

}  // namespace vtakit::accel
