// The low-level IR: one layer as loads, steps and stores on named tiles of the on-chip buffers. It runs in
// order, and knows nothing of DRAM addresses, micro-ops, field widths or tokens. docs/compiler.md explains
// its text.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/vta/schedule/weight_chunk.h"
#include "hardware/isa/isa.h"

namespace vtakit::accel {

struct Rectangle {
  Span rows;
  Span columns;

  int64_t area() const { return rows.size() * columns.size(); }
  Rectangle within(const Rectangle& other) const {
    return {rows.within(other.rows), columns.within(other.columns)};
  }
  bool operator==(const Rectangle&) const = default;
};

inline constexpr Rectangle kFirstPixel{{0, 1}, {0, 1}};

// A value in a buffer, which lasts until another tile is written over it. Inputs and sums lie as
// [row][column][block]. Weights, parameters and scales are one pixel of many elements.
struct Tile {
  enum class Kind : uint8_t { kInputs, kWeights, kSums, kParameters, kScales };

  Kind kind = Kind::kSums;
  int64_t base = 0;
  Extent pixels;
  int64_t blocks = 1;

  Memory buffer() const {
    switch (kind) {
      case Kind::kInputs: return Memory::kInp;
      case Kind::kWeights: return Memory::kWgt;
      case Kind::kScales: return Memory::kScale;
      default: return Memory::kAcc;
    }
  }
  int64_t end() const { return base + pixels.area() * blocks; }
  int64_t row_pitch() const { return pixels.x * blocks; }
  Rectangle whole() const { return {{0, pixels.y}, {0, pixels.x}}; }
  // The buffer element of a pixel's first block.
  int64_t at(int64_t row, int64_t column) const { return base + row * row_pitch() + column * blocks; }
  int64_t at(const Rectangle& part) const { return at(part.rows.begin, part.columns.begin); }
  bool operator==(const Tile&) const = default;
};

// Indices into TileProgram::tiles and TileProgram::weights.
using TileId = int32_t;
using WeightChunkId = int32_t;
inline constexpr TileId kNoTile = -1;

// Part of one plane of one image of an activation in DRAM.
struct TensorSlice {
  ActivationId id = 0;
  Activation shape;  // as the stencil sees it, which may be as one column of pixels
  int64_t image = 0;
  Slice rows;
  Slice columns;
  Span blocks;
  int plane = kLowPlane;
};

struct LoadInputs {
  TileId tile = 0;
  TensorSlice from;
  int pad_value = 0;  // for the positions outside the tensor
};

struct LoadWeights {
  TileId tile = 0;
  WeightChunkId chunk = 0;
  int64_t image = 0;  // for weights that are known at run time; the planes count as further images
};

// The ALU's operands: the rows that the host computes at run time, if any, and then the constant ones.
struct LoadParameters {
  TileId tile = 0;
  std::optional<TensorSlice> corrections;
  int32_t constants = 0;  // an index into TileProgram::constants
};

// The operands of a Requantization.
struct LoadScales {
  TileId tile = 0;
  int32_t constants = 0;  // an index into TileProgram::constants
};

struct LoadTable {
  std::vector<int8_t> entries;
};

// Steps work on some of a tile's pixels, counted from its corner, and on all of its blocks.

struct Clear {
  TileId sums = 0;
  Rectangle pixels;
};

// How a Gemm's outputs reach their inputs along one axis. Its pth output and tth tap read the input tile at
// first_input + p * stride + t * dilation.
struct GemmAxis {
  Span outputs;
  Span taps;  // counted from the chunk's first
  int64_t first_input = 0;
  int64_t stride = 1;
  int64_t dilation = 1;

  int64_t input(int64_t output, int64_t tap) const { return first_input + output * stride + tap * dilation; }
};

// What becomes of each sum as it leaves the array.
struct Requantization {
  TileId scales = 0;
  int64_t first = 0;  // the element of the Gemm's first block
  int offset = 0;
  Span clamp;
  // If set, the products start from nothing, and what the sums held joins them times this.
  std::optional<int> residual_factor;
};

// Adds inputs times weights to the sums: a step for each pixel, tap and pair of blocks.
struct Gemm {
  TileId sums = 0;
  TileId inputs = 0;
  TileId weights = 0;
  // The weights' layout. Chunks of uniform weights share a tile if their elements are equal.
  WeightChunkId chunk = 0;
  GemmAxis rows;
  GemmAxis columns;
  bool overwrite = false;           // in place of adding; needs that extension
  bool maximum = false;             // of the steps, in place of their sum
  std::optional<Span> some_blocks;  // of the sums, in place of all
  std::optional<Requantization> requantize;

  Span blocks(const Tile& of_sums) const { return some_blocks.value_or(Span{0, of_sums.blocks}); }
  Rectangle pixels() const { return {rows.outputs, columns.outputs}; }
};

// sums = operation(sums, operand)
struct Alu {
  struct Immediate {};
  // `width` consecutive rows from `first`, or as many for each block of the sums.
  struct Rows {
    TileId parameters = 0;
    int64_t first = 0;
    int64_t width = 1;
    bool per_block = false;

    int64_t end(int64_t blocks) const { return first + width * (per_block ? blocks : 1); }
  };
  // The same elements of another tile of the same shape, or its first pixel for every pixel.
  struct Sums {
    TileId tile = 0;
    bool one_pixel = false;
  };
  // All blocks of a pixel share the rows that this tile has for that pixel.
  struct OwnPixel {
    TileId tile = 0;
  };

  AluOp operation = AluOp::kAdd;
  TileId sums = 0;
  Rectangle pixels;
  std::variant<Immediate, Rows, Sums, OwnPixel> operand;
  int64_t immediate = 0;
  std::optional<Span> clamp;  // the results' range, for an operation that heeds SET CLAMP
  int64_t first_block = 0;    // Those before it are left alone.
};

// A statistic is a tile with one lane for each pixel of another, in order.

// Combines all the lanes of each pixel.
struct Reduce {
  AluOp operation = AluOp::kReduceSum;
  TileId statistic = 0;
  TileId sums = 0;
  int64_t immediate = 0;
};

// Fills each pixel's blocks with its own lane of these, one for each block.
struct Spread {
  TileId to = 0;
  std::vector<TileId> statistics;
};

// Stores one byte of each sum.
struct Store {
  TileId sums = 0;
  TensorSlice to;
  Memory byte = Memory::kOut;  // OUT_LOW and OUT_HIGH give the planes of a 16-bit result
};

using TileOp = std::variant<LoadInputs, LoadWeights, LoadParameters, LoadScales, LoadTable, Clear, Gemm, Alu,
                            Reduce, Spread, Store>;

// It may refer to the layer's weights.
struct TileProgram {
  std::vector<Tile> tiles;
  std::vector<WeightChunk> weights;
  std::vector<std::vector<int32_t>> constants;  // the lanes of whole elements of ACC or SCALE
  std::vector<TileOp> ops;

  // What the ops have to achieve. These come from the layer, so that verify() can hold the ops against them.
  ActivationId output = 0;
  Activation output_shape;
  int64_t gemm_steps = 0;

  TileId add_tile(const Tile& tile) {
    tiles.push_back(tile);
    return static_cast<TileId>(tiles.size() - 1);
  }
};

}  // namespace vtakit::accel
