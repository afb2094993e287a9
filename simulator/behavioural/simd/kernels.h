// The vector engine's inner loops, as one table for each instruction set.
//
// The loops are written once, as templates over a small description of the instruction set (see x86.h and
// arm.h). Each .cc file beside this one builds them with its own compiler flags.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "simulator/behavioural/engine.h"
#include "simulator/behavioural/gemm_plan.h"

namespace vtakit::behavioural {

// The on-chip buffers, aligned for any vector. INP and WGT hold their values as the kernels like them.
struct Buffers {
  int batch;
  int block_in;
  int block_out;
  void* inp;  // [element][batch][block in], followed by a vector's worth of slack
  void* wgt;  // [element][vector of outputs][group of inputs][lane][input in the group]
  int32_t* acc;
  std::byte* table;
  // For each WGT element, whether output o reads no input but o mod block_in.
  bool* is_diagonal;
  // A WGT element as it lies in DRAM, with every bit set that a diagonal one leaves clear.
  const std::byte* off_diagonal;
  // Room for one WGT_4BIT element, at a byte for each weight.
  std::byte* unpacked;
};

enum class Product : uint8_t {
  kDense,
  kDiagonal,   // Dense, with weights that are all known to be diagonal.
  kDepthwise,  // A panel's weights count vectors, not elements.
};

// A panel at its place in the buffers.
struct PanelTask {
  const Panel& panel;
  int64_t dst;  // in elements, like `src`
  int64_t src;
  int64_t wgt;
  Product product;
  bool overwrite;
};

// Evenly spaced rows that one element of SCALE finishes. Offsets count single values.
struct FinishTask {
  const ArraySettings& settings;
  const int32_t* scale;
  int32_t* sums;
  const int32_t* old;  // what they held before their runs, in the residual mode
  int64_t count;
  int64_t pitch;
};

struct Kernels {
  std::string_view name;
  int lanes;          // of int32. The kernels serve any config whose output block is at least this wide.
  int operand_bytes;  // of one value in INP or WGT

  void (*load)(const Buffers&, const Transfer&, const std::byte* window, int8_t border);
  void (*store)(const Buffers&, const Transfer&, std::byte* window);
  void (*multiply)(const Buffers&, const PanelTask&);
  // An ALU instruction, or a GEMM with reset.
  void (*sweep)(const Buffers&, const Instruction&, std::span<const MicroOp>, Clamp);
  // A GEMMX in the window mode or the maximum mode.
  void (*step)(const Config&, const Buffers&, const Instruction&, std::span<const MicroOp>, const ArrayMode&);
  void (*finish)(const Buffers&, const FinishTask&);
};

// Those that this processor can run, fastest first.
std::vector<const Kernels*> supported_kernels();

std::unique_ptr<Engine> make_vector_engine(const Config& config, const Kernels& kernels);

}  // namespace vtakit::behavioural
