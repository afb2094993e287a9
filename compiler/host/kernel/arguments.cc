#include "compiler/host/kernel/arguments.h"

#include "compiler/host/kernel/traverse.h"

namespace vtakit::kernel {
namespace {

Shape shape_of(const Kernel& kernel, const Buffer& buffer, std::span<const int64_t> sizes) {
  Substitution values;
  for (size_t i = 0; i < sizes.size(); ++i) values.emplace_back(kernel.sizes[i], sizes[i]);
  Shape shape;
  for (const Expr& size : buffer.dims()) shape.push_back(substitute(size, values).as_int());
  return shape;
}

}  // namespace

std::vector<Tensor> make_arguments(const Kernel& kernel, std::span<const Tensor> inputs,
                                   std::span<const int64_t> sizes) {
  require(inputs.size() == kernel.inputs.size() && sizes.size() == kernel.sizes.size(),
          "kernel '{}' takes {} inputs and {} sizes, not {} and {}", kernel.name, kernel.inputs.size(),
          kernel.sizes.size(), inputs.size(), sizes.size());
  for (const int64_t size : sizes)
    require(size >= 0 && size <= kMaxTensorElements, "kernel '{}' is given a size of {}", kernel.name, size);
  std::vector<Tensor> arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Buffer& input = kernel.inputs[i];
    const Shape shape = shape_of(kernel, input, sizes);
    if (inputs[i].dtype() != input.dtype() || inputs[i].count() != element_count(shape)) {
      fail("input '{}' of kernel '{}' is {} {}, not {} {}", input.name(), kernel.name, name_of(input.dtype()),
           format_shape(shape), name_of(inputs[i].dtype()), format_shape(inputs[i].shape()));
    }
    arguments.push_back(inputs[i].reshaped(shape));
  }
  for (const Buffer& output : kernel.outputs)
    arguments.emplace_back(output.dtype(), shape_of(kernel, output, sizes));
  return arguments;
}

}  // namespace vtakit::kernel
