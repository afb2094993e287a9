// Fits the tensors that a user gives to a model's inputs, and stacks the results as the samples were stacked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/module/module.h"

namespace vtakit::runtime {

// Splits "NAME=FILE" or "FILE" into a name, which may be empty, and a path.
std::pair<std::string, std::string> split_input_argument(std::span<const Port> ports,
                                                         const std::string& argument);

// For each port, the position among `names` of its tensor. Tensors with a name go to that port, and those
// whose name is empty fill the rest in order.
std::vector<size_t> match_inputs(std::span<const Port> ports, std::span<const std::string> names);

// A tensor seen as samples for one port.
struct Stack {
  Tensor tensor;  // Of the port's element type.
  Shape sample_shape;
  int64_t samples = 1;
  bool has_own_axis = false;  // Whether the samples lie along an extra axis, and not along the port's first.
};

// Accepts float64 for float32, and a missing first axis of size 1. The port may have run-time sizes, which
// the tensor then settles; on the first axis, such a size becomes 1 unless the rows interact.
Stack fit_input(const Port& port, const Tensor& given);

// Joins tensors along their first axis, or with `own_axis` along a new one. Scalars always get one.
Tensor concatenate(std::span<const Tensor> parts, bool own_axis = false);

class Samples {
 public:
  // An input of one sample is shared by all the samples of the others.
  Samples(std::span<const Port> ports, std::span<const Tensor> inputs);

  int64_t count() const { return count_; }
  const std::byte* data(size_t input, int64_t sample) const;
  // Joins one output's results, one for each sample.
  Tensor stack(std::span<const Tensor> results) const;

 private:
  std::vector<Stack> stacks_;
  int64_t count_ = 1;
  bool has_own_axis_ = false;
};

}  // namespace vtakit::runtime
