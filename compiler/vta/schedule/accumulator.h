// Adds to a tile program the loads and Gemms that build up a tile's sums, chunk by chunk.
#pragma once

#include <map>

#include "compiler/vta/schedule/slots.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// A tile of outputs while its sums are built up.
struct OutputTile {
  int64_t image = 0;
  Rectangle pixels;  // among the outputs of its phase
  Span blocks;

  TileId sums = 0;
  // If set, each tap's products go here first, and the sums take the maximum.
  std::optional<TileId> maximum_via;
  bool started = false;  // whether the sums hold anything yet

  // Outputs of the phase, counted from the tile's corner.
  Rectangle local(const Rectangle& part) const {
    return {part.rows.shifted(-pixels.rows.begin), part.columns.shifted(-pixels.columns.begin)};
  }
};

class Accumulator {
 public:
  struct Chunking {
    Extent taps;
    int64_t blocks = 1;
    Padding padding = Padding::kSkip;
  };

  Accumulator(TileProgram& program, const Workload& workload, Chunking chunking, Slots inputs, Slots weights)
      : program_(program),
        workload_(workload),
        chunking_(chunking),
        inputs_(std::move(inputs)),
        weights_(std::move(weights)) {}

  // Adds the products of one place, or for a maximum of all. Each call must be given the same terms.
  void add(std::span<const Term> terms, int place, const Axis& rows, const Axis& columns, OutputTile& tile);

  // Gives the sums their starting value, unless they have been started.
  void start(OutputTile& tile);

  const Slots& input_slots() const { return inputs_; }
  const Slots& weight_slots() const { return weights_; }

 private:
  // The part of a term's sums that is loaded and run as one.
  struct Chunk {
    const Term& term;
    int64_t term_index;
    Span planes;
    const Axis& rows;
    const Axis& columns;
    Span input_blocks;
    Span row_taps;
    Span column_taps;
  };

  void add_chunk(const Chunk& chunk, OutputTile& tile);
  WeightChunkId weight_chunk(const Chunk& chunk, Span output_blocks);
  TileId load_weights(WeightChunkId chunk, int64_t image);
  TileId load_inputs(TensorSlice slice, const Term& term, Span planes);
  void add_gemm(Gemm gemm, int64_t planes, OutputTile& tile);
  void overwrite(TileId sums, Gemm gemm, int64_t planes);

  TileProgram& program_;
  const Workload& workload_;
  Chunking chunking_;
  Slots inputs_;
  Slots weights_;
  std::map<std::array<int64_t, 5>, WeightChunkId> chunks_;
  // The first chunk of uniform weights with these elements.
  std::map<Bytes, WeightChunkId> uniform_chunks_;
};

}  // namespace vtakit::accel
