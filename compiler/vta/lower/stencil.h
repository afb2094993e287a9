// The one form that every strategy brings its layer into: each output is a sum, or a maximum, over a grid of
// taps. Scheduling and code generation see nothing else.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>

#include "compiler/vta/ir/layer.h"
#include "compiler/vta/ir/planes.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

// The integers from `begin` up to, but not including, `end`.
struct Span {
  class Pieces;

  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
  bool empty() const { return end <= begin; }
  Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  Span shifted(int64_t offset) const { return {begin + offset, end + offset}; }
  // Consecutive pieces of `length`; the last may be shorter.
  Pieces pieces(int64_t length) const;
  auto operator<=>(const Span&) const = default;
};

// Serves a range-for, as its own iterator.
class Span::Pieces {
 public:
  Pieces(Span whole, int64_t length) : rest_(whole), length_(length) {}

  Pieces begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  Span operator*() const { return {rest_.begin, std::min(rest_.begin + length_, rest_.end)}; }
  void operator++() { rest_.begin += length_; }
  bool operator==(std::default_sentinel_t /*end*/) const { return rest_.empty(); }

 private:
  Span rest_;
  int64_t length_;
};

inline Span::Pieces Span::pieces(int64_t length) const { return {*this, length}; }

// Evenly spaced positions along an axis.
struct Slice {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 1;

  int64_t at(int64_t index) const { return first + index * step; }
  // The indices of the positions from 0 up to `size`. The step must be positive.
  Span inside(int64_t size) const;
};

// How outputs along one axis reach their inputs. Output p's tap t reads position(p, t).
struct Axis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t origin = 0;
  // Tap t is the kernel's first_weight + t * weight_step, and output p the tensor's first_output +
  // p * output_step. They differ from t and p where the axis is one phase of several.
  int64_t first_weight = 0;
  int64_t weight_step = 1;
  int64_t first_output = 0;
  int64_t output_step = 1;
  // For an average: the positions that count towards its divisor.
  std::optional<Span> counted;

  int64_t position(int64_t output, int64_t tap) const { return output * stride + tap * dilation + origin; }
  int64_t weight_index(int64_t tap) const { return first_weight + tap * weight_step; }
  // The taps of `output`, and the outputs of `tap`, whose position lies in `positions`.
  Span taps_in(Span positions, int64_t output) const;
  Span outputs_in(Span positions, int64_t tap) const;
  bool reads_padding() const;
  // An axis that reads, from a tensor like the output, the very positions that this one writes.
  Axis at_outputs(int64_t tensor_size) const;
  auto operator<=>(const Axis&) const = default;
};

// One input's share of the sums: (input - zero_point) times int8 weights. Each plane of the input takes a
// pass through the array.
struct Term {
  ActivationId input = 0;
  int64_t input_channels = 0;
  IntType input_type = kInt8;
  int zero_point = 0;

  // It feeds these output channels. Each run of `group_outputs` of them reads a run of `group_inputs` inputs.
  Span outputs;
  int64_t group_outputs = 1;
  int64_t group_inputs = 1;

  // The weights: [output][kernel y][kernel x][group input], or known at run time, or else all
  // equal to `uniform_weight`.
  std::shared_ptr<const int8_t> weights;
  std::optional<ActivationId> runtime_weights;
  Memory runtime_memory = Memory::kWgt;  // or the one that gathers them from an activation
  std::optional<int> sample;             // of the batch, if they are only this one's
  int8_t uniform_weight = 1;
  int weight_plane = kLowPlane;  // where the weights are one plane of 16-bit ones

  // Run with GEMMX's depthwise mode, which takes weight vectors in place of diagonal blocks.
  bool depthwise = false;

  int planes() const { return plane_count(input_type); }
  int zero_point_in(int plane) const { return byte_in_plane(zero_point, input_type, plane); }
  bool has_zero_point() const { return zero_point != plane_origin(input_type); }
  bool has_place(int place) const { return place >= weight_plane && place < weight_plane + planes(); }
  bool is_uniform() const { return weights == nullptr && !runtime_weights; }
  // The input channels that some of `output_channels` read.
  Span inputs_of(Span output_channels) const;
};

// What corrects a product of two activations for its left zero point. Zero points count from the plane
// origin.
struct ColumnSums {
  ActivationId ones = 0;
  int left_zero_point = 0;
  int right_zero_point = 0;
};

struct RowPlan;

struct Stencil {
  Activation output;
  Extent kernel;
  // The phases of each axis. Every pair of a row phase and a column phase is computed separately.
  std::vector<Axis> rows;
  std::vector<Axis> columns;

  std::vector<Term> terms;
  bool maximum = false;                             // of the taps, in place of their sum
  bool maximum_in_array = false;                    // and not on the ALU, tap by tap
  std::optional<ActivationId> runtime_corrections;  // int32 [image][channel], added to the sums
  std::optional<ColumnSums> column_sums;            // in their place
  // Steps along the channels, which come between the products and the sums that the rest describes.
  std::shared_ptr<const RowPlan> row_plan;

  int dropped_bits = 0;  // the low ones of sums that 32 bits could not hold
  Span sum_range;
  // For each lane, how far from zero its own sums can get. Empty unless some lane needs that known.
  std::vector<int64_t> reaches;
  // An average's tap counts, ascending. Empty for all else.
  std::vector<int64_t> divisors;
  std::vector<Affine> affine;  // from a sum to its real value: [divisor, if any][channel]

  // The highest place of any product; see places.h.
  int top_place() const;
  bool maximum_on_alu() const { return maximum && !maximum_in_array; }
};

}  // namespace vtakit::accel
