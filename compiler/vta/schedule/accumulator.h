// Adds to a tile program the loads and Gemms that build up a tile's sums, chunk by chunk.
#pragma once

#include <map>

#include "compiler/vta/schedule/scale_buffer.h"
#include "compiler/vta/schedule/slots.h"
#include "compiler/vta/schedule/tap_runs.h"

namespace vtakit::accel {

// A pass that each output's last products carry out.
struct FusedPass {
  const Pass* pass;
  const OperandTable* table;
  const Parameters* parameters;
};

// A tile of outputs while its sums are built up.
struct OutputTile {
  int64_t image = 0;
  Rectangle pixels;  // among the outputs of its phase
  Span blocks;

  TileId sums = 0;
  // If set, each tap's products go here first, and the sums take the maximum.
  std::optional<TileId> maximum_via;
  bool started = false;  // whether the sums hold anything yet
  bool maximum = false;  // of the taps, in place of their sum
  std::optional<FusedPass> fused;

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
    const WindowWalk* walk = nullptr;
  };

  Accumulator(TileProgram& program, const Workload& workload, Chunking chunking, Slots inputs, Slots weights,
              ScaleBuffer& scales)
      : program_(program),
        workload_(workload),
        chunking_(chunking),
        inputs_(std::move(inputs)),
        weights_(std::move(weights)),
        scales_(scales) {}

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
    ChunkAxis rows;
    ChunkAxis columns;
    Span input_blocks;
    std::span<const Term> later_terms;
  };

  // What a chunk does for one block of the sums.
  enum class Share : uint8_t { kNothing, kAdds, kEnds };

  // A Gemm that does not know its tiles yet.
  struct PlannedGemm {
    Gemm gemm;
    std::optional<int64_t> fused_region;  // whose operands finish its outputs
  };
  using PlannedGemms = std::vector<PlannedGemm>;

  void add_chunk(const Chunk& chunk, OutputTile& tile);
  Share share_of(const Chunk& chunk, int64_t output_block) const;
  PlannedGemms plan_gemms(const Chunk& chunk, const OutputTile& tile) const;
  void plan_blocks(const Chunk& chunk, const OutputTile& tile, Span blocks, Share share,
                   PlannedGemms& gemms) const;
  void load_scales(std::span<PlannedGemm> gemms, const OutputTile& tile);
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
  ScaleBuffer& scales_;
  std::map<std::array<int64_t, 5>, WeightChunkId> chunks_;
  // The first chunk of uniform weights with these elements.
  std::map<Bytes, WeightChunkId> uniform_chunks_;
};

}  // namespace vtakit::accel
