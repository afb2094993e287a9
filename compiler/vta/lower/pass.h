// The steps of an epilogue. Each is one sweep over a tile.
#pragma once

#include <array>
#include <vector>

#include "compiler/vta/lower/stencil.h"
#include "hardware/isa/isa.h"

namespace vtakit::accel {

// An epilogue works on the tile's sums, and on up to two more tiles of their shape.
enum WorkTile : uint8_t { kSums, kScratch, kSecondScratch };

// A lane is an entry of Stencil::affine.
struct Pass {
  enum class Kind : uint8_t {
    kAlu,            // tile = operation(tile, operands)
    kCopy,           // tile = source
    kCombine,        // tile = operation(tile, source)
    kAddProducts,    // tile += the stencil's products of one place
    kAddResidual,    // tile += one plane of the residual, times its weight
    kAddColumnSums,  // tile += the column sums of one plane of the run-time weights
    kRowSteps,       // those of the stencil's RowPlan, on the tiles up to `tile`
  };
  Kind kind = Kind::kAlu;
  AluOp operation = AluOp::kAdd;
  WorkTile tile = kSums;
  WorkTile source = kSums;
  // Only the first pixel of the scratch tile counts. As a source, it serves every pixel.
  bool one_pixel = false;

  // The second operand of each lane. REQUANT has two: the bias and the scale word. LOOKUP has none.
  std::vector<std::vector<int32_t>> operands;
  int immediate = 0;          // of an operation that reads one beside its operands
  std::optional<Span> clamp;  // of an operation that heeds SET CLAMP
  std::vector<int8_t> table;  // of an operation that reads one

  // A REQUANT that the array carries out as the products before it leave. Its multipliers may be negative.
  bool fused = false;
  // If set, those products start from nothing, and what the tile held joins them times this.
  std::optional<int> residual_factor;

  int place = 0;             // of the products
  bool starts_tile = false;  // The products replace what the tile held.

  // The array multiplies stored bytes. This pass's first operand takes the share of each plane's zero point
  // off again, so many times.
  std::array<int32_t, 2> zero_point_multiples{};
  // Whether the sums are whole ahead of this pass, but for the zero points and the host's corrections.
  bool follows_products = false;
};

using Passes = std::vector<Pass>;

// The same operand in all `lanes`.
Pass uniform_pass(AluOp operation, int32_t operand, size_t lanes, WorkTile tile = kSums);

inline Pass copy_pass(WorkTile tile, WorkTile source) {
  return {.kind = Pass::Kind::kCopy, .tile = tile, .source = source};
}

inline Pass combine_pass(AluOp operation, WorkTile tile, WorkTile source) {
  return {.kind = Pass::Kind::kCombine, .operation = operation, .tile = tile, .source = source};
}

// Appends `next`. A constant that it adds to the sums joins the last pass instead, if that can take it.
void append_merging(Passes& passes, Pass next);

}  // namespace vtakit::accel
