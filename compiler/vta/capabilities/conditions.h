// The conditions that capabilities name, and the readings of a node that they share with the partitioner.
#pragma once

#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::placement {

extern const Conditions kAlways;
extern const Conditions kImages;
extern const Conditions kMatrices;
extern const Conditions kSums;
extern const Conditions kFactors;
extern const Conditions kInference;
extern const Conditions kPooling;
extern const Conditions kOverPixels;
extern const Conditions kAnyAxis;
extern const Conditions kConstantPositions;
extern const Conditions kResizing;
extern const Conditions kConstantBorder;
extern const Conditions kBounds;
extern const Conditions kSlopes;
extern const Conditions kShares;
extern const Conditions kNorms;
extern const Conditions kFunctionOfOneTensor;

// Each of these refuses a node that it cannot read so.

// Of an Add, Sub, Mul or Div: the operand that is a constant along at most one axis, if one is.
std::optional<int> constant_side(const Constants& constants, const Node& node);

// The axis that a reduction over height and width leaves, beside the first.
int64_t channel_axis_of_reduction(const Constants& constants, const Node& node);

// Of an operator that changes only height and width: the axes that could be the channels, NCHW's first.
Ints unchanged_channel_axes(const Graph& graph, const Node& node);

// What a Pad adds before each axis, and its value.
Ints padding_before(const Constants& constants, const Node& node);
double padding_value(const Constants& constants, const Node& node);

// Of a Relu, Clip, Min or Max.
struct Bounds {
  ValueId input = kNoValue;
  accel::Range range;
};
Bounds bounds_of(const Constants& constants, const Node& node);

// Of a Softmax or a norm: its input's shape, with the axes that it runs along merged into one.
struct RowAxis {
  Shape shape;
  int64_t axis = 0;
};
RowAxis row_axis_of(const Constants& constants, const Node& node);

// A norm's gains or offsets, one for each position along that axis. All are `fallback` if it has none.
std::vector<double> row_parameter(const Constants& constants, const Node& node, int input, double fallback);

// Of a LeakyRelu or PRelu.
RealConstant slopes_of(const Constants& constants, const Node& node);

}  // namespace vtakit::placement
