#include "runtime/module/samples.h"

#include <algorithm>
#include <optional>

#include "support/text.h"

namespace vtakit::runtime {
namespace {

using Sizes = std::span<const int64_t>;

std::string list_ports(std::span<const Port> ports) {
  std::vector<std::string> parts;
  for (const Port& port : ports)
    parts.push_back(fmt::format("'{}' {}", port.name, format_type(port.dtype, port.shape)));
  return parts.empty() ? "nothing" : join(parts, ", ");
}

bool sizes_fit(Sizes wanted, Sizes given) {
  return std::ranges::equal(wanted, given, [](int64_t a, int64_t b) { return a == kRunTimeSize || a == b; });
}

bool differs_only_in_rows(Sizes wanted, Sizes given) {
  return !wanted.empty() && !given.empty() && given[0] > 0 && sizes_fit(wanted.subspan(1), given.subspan(1));
}

// All of a Stack but its tensor.
std::optional<Stack> fit_shape(Sizes wanted, Sizes given, bool rows_interact = false) {
  const auto one_sample = [](Sizes shape) {
    return Stack{.sample_shape = Shape(shape.begin(), shape.end())};
  };
  if (!rows_interact && differs_only_in_rows(wanted, given)) {
    Stack stack = one_sample(given);
    stack.sample_shape[0] = wanted[0] == kRunTimeSize ? 1 : wanted[0];
    if (stack.sample_shape[0] == 0 || given[0] % stack.sample_shape[0] != 0) return std::nullopt;
    stack.samples = given[0] / stack.sample_shape[0];
    return stack;
  }
  if (sizes_fit(wanted, given)) return one_sample(given);
  if (!given.empty() && given[0] > 0 && sizes_fit(wanted, given.subspan(1))) {
    Stack stack = one_sample(given.subspan(1));
    stack.samples = given[0];
    stack.has_own_axis = !wanted.empty() || given[0] > 1;  // A scalar is often saved as a list of one.
    return stack;
  }
  Shape with_batch{1};
  with_batch.insert(with_batch.end(), given.begin(), given.end());
  if (sizes_fit(wanted, with_batch)) return one_sample(with_batch);
  return std::nullopt;
}

std::string layout_hint(const Shape& wanted, const Shape& given) {
  if (wanted.size() != 4 || (given.size() != 3 && given.size() != 4)) return "";
  const bool batched = given.size() == 4;
  const auto fits_rotated = [&](int places) {
    Shape rotated = given;
    std::rotate(rotated.end() - 3, rotated.end() - 3 + places, rotated.end());
    return fit_shape(wanted, rotated).has_value();
  };
  if (fits_rotated(2)) {
    return fmt::format("; it looks like NHWC (channels last) where NCHW is wanted: save x.transpose({})",
                       batched ? "0, 3, 1, 2" : "2, 0, 1");
  }
  if (fits_rotated(1)) {
    return fmt::format("; it looks like NCHW (channels first) where NHWC is wanted: save x.transpose({})",
                       batched ? "0, 2, 3, 1" : "1, 2, 0");
  }
  return "";
}

// Nothing unless the meaning is plain.
std::optional<Tensor> convert(const Tensor& given, DType wanted) {
  if (given.dtype() == wanted) return given;
  const bool narrows = wanted == DType::kFloat32 && given.dtype() == DType::kFloat64;
  const bool holds_bits = wanted == DType::kBfloat16 && given.dtype() == DType::kUint16;
  if (!narrows && !holds_bits) return std::nullopt;
  Tensor converted(wanted, given.shape());
  if (holds_bits) {
    std::ranges::copy(given.bytes(), converted.bytes().begin());
  } else {
    std::ranges::transform(given.values<double>(), converted.values<float>().begin(),
                           [](double value) { return static_cast<float>(value); });
  }
  return converted;
}

std::string dtype_hint(DType wanted) {
  if (wanted == DType::kBfloat16) return "; save the bits of bfloat16 as uint16";
  return fmt::format("; scale the values as the model expects, and save x.astype('{}')", name_of(wanted));
}

}  // namespace

std::pair<std::string, std::string> split_input_argument(std::span<const Port> ports,
                                                         const std::string& argument) {
  // Names and paths may both hold '='.
  for (const Port& port : ports) {
    if (argument.starts_with(port.name + "=")) return {port.name, argument.substr(port.name.size() + 1)};
  }
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || !std::filesystem::exists(argument.substr(equals + 1), ignored) ||
      std::filesystem::exists(argument, ignored)) {
    return {"", argument};
  }
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::vector<size_t> match_inputs(std::span<const Port> ports, std::span<const std::string> names) {
  const size_t unmatched = names.size();
  std::vector<size_t> positions(ports.size(), unmatched);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const size_t port = std::ranges::find(ports, names[i], &Port::name) - ports.begin();
    if (port == ports.size()) fail("the model has no input '{}'; it takes {}", names[i], list_ports(ports));
    require(positions[port] == unmatched, "input '{}' is given twice", names[i]);
    positions[port] = i;
  }
  if (names.size() != ports.size()) {
    fail("the model takes {} {} ({}), but got {}", ports.size(), ports.size() == 1 ? "input" : "inputs",
         list_ports(ports), names.size());
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) *std::ranges::find(positions, unmatched) = i;
  }
  return positions;
}

Stack fit_input(const Port& port, const Tensor& given) {
  std::optional<Stack> stack = fit_shape(port.shape, given.shape(), port.rows_interact);
  if (!stack && port.rows_interact && differs_only_in_rows(port.shape, given.shape())) {
    fail(
        "input '{0}' has {1} rows, but was compiled or calibrated for {2}, and its rows affect one another. "
        "Run "
        "the original ONNX model, or compile that with --shape {0}={3}. If these are separate samples, stack "
        "them along a new first axis: Nx{4}",
        port.name, given.shape()[0], port.shape[0], format_shape(given.shape()), format_shape(port.shape));
  }
  const std::optional<Tensor> converted = convert(given, port.dtype);
  if (!stack || !converted) {
    fail("input '{}' must be {}, or several stacked along the first axis, but is {}{}{}", port.name,
         format_type(port.dtype, port.shape), format_type(given.dtype(), given.shape()),
         stack ? "" : layout_hint(port.shape, given.shape()), converted ? "" : dtype_hint(port.dtype));
  }
  stack->tensor = *converted;
  return *stack;
}

Tensor concatenate(std::span<const Tensor> parts, bool own_axis) {
  if (parts.size() == 1 && !own_axis) return parts[0];
  Shape shape;
  for (size_t index = 0; index < parts.size(); ++index) {
    Shape part = parts[index].shape();
    if (own_axis || part.empty()) part.insert(part.begin(), 1);
    if (index > 0 && !std::equal(part.begin() + 1, part.end(), shape.begin() + 1, shape.end())) {
      fail("the samples give shapes {} and {}, which do not stack; run them one at a time",
           format_shape(parts[0].shape()), format_shape(parts[index].shape()));
    }
    part[0] += index > 0 ? shape[0] : 0;
    shape = std::move(part);
  }
  Tensor joined(parts[0].dtype(), shape);
  std::byte* next = joined.bytes().data();
  for (const Tensor& part : parts) next = std::ranges::copy(part.bytes(), next).out;
  return joined;
}

Samples::Samples(std::span<const Port> ports, std::span<const Tensor> inputs) {
  require(inputs.size() == ports.size(), "the model takes {} inputs, but got {}", ports.size(),
          inputs.size());
  size_t counted = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Stack& stack = stacks_.emplace_back(fit_input(ports[i], inputs[i]));
    has_own_axis_ |= stack.has_own_axis;
    if (stack.samples == 1) continue;
    require(count_ == 1 || count_ == stack.samples, "input '{}' holds {} samples, but '{}' holds {}",
            ports[counted].name, count_, ports[i].name, stack.samples);
    count_ = stack.samples;
    counted = i;
  }
}

const std::byte* Samples::data(size_t input, int64_t sample) const {
  const Stack& stack = stacks_[input];
  const std::span<const std::byte> bytes = stack.tensor.bytes();
  return bytes.data() + std::ssize(bytes) / stack.samples * (sample % stack.samples);
}

Tensor Samples::stack(std::span<const Tensor> results) const { return concatenate(results, has_own_axis_); }

}  // namespace vtakit::runtime
