#include "compiler/frontend/tflite/call.h"

#include <algorithm>

#include "compiler/frontend/tflite/constants.h"

namespace vtakit::tflite {

Value& Frame::read(int64_t tensor, Budget& budget) {
  if (!is_written(tensor)) {
    const TensorInfo& known = info(tensor);
    require(known.constant || known.is_variable, "tensor {} '{}' is read before anything writes it", tensor,
            known.name);
    write(tensor, Value(known.is_variable ? initial_state(known, budget) : *known.constant));
  }
  return values_[tensor];
}

Tensor initial_state(const TensorInfo& tensor, Budget& budget) {
  budget.spend(element_count(tensor.shape) * size_of(tensor.dtype));
  Tensor state(tensor.dtype, tensor.shape);
  if (tensor.grid && size_of(tensor.dtype) == 1)
    std::ranges::fill(state.bytes(), static_cast<std::byte>(tensor.grid->zero_points[0]));
  return state;
}

std::string layer_name(const TensorInfo& tensor, std::string_view fallback) {
  // The converter joins the names of all that it fused with semicolons.
  constexpr size_t kMaxLength = 200;
  const std::string name = tensor.name.substr(0, std::min(tensor.name.find(';'), kMaxLength));
  return name.empty() ? std::string(fallback) : name;
}

Call::Call(Context& context, Frame& frame, const Operation& operation, std::string_view onnx_op)
    : Writer(context.draft, operation.outputs.empty()
                                ? operation.op
                                : layer_name(frame.info(operation.outputs[0]), operation.op)),
      context_(context),
      frame_(frame),
      operation_(operation),
      onnx_op_(onnx_op) {}

bool Call::has(size_t input) const {
  return input < operation_.inputs.size() && operation_.inputs[input] != kNoTensor;
}

int64_t Call::tensor_at(size_t input) const {
  require(has(input), "input {} is missing", input);
  return operation_.inputs[input];
}

const TensorInfo& Call::result(size_t output) const {
  require(output < operation_.outputs.size(), "output {} is missing", output);
  return frame_.info(operation_.outputs[output]);
}

DType Call::real_type(size_t input) const {
  return is_quantised(info(input)) ? DType::kFloat32 : info(input).dtype;
}

bool Call::is_fresh(size_t input) const {
  return info(input).is_variable && !frame_.is_written(tensor_at(input));
}

Order Call::common_order(size_t count) {
  Order order;
  for (size_t k = 0; k < count; ++k) {
    if (!value(k).order().empty()) {
      order = kChannelsFirst;
    } else if (value(k).constant() ? value(k).constant()->rank() > 4 : rank(k) != 4) {
      return {};
    }
  }
  return order;
}

Name Call::stored(size_t input, const Order& order) {
  require(!info(input).is_complex, "input {} is complex, which is not supported", input);
  return value(input).stored(*this, order);
}

Name Call::real(size_t input, const Order& order) {
  const TensorInfo& tensor = info(input);
  if (!is_quantised(tensor)) return stored(input, order);
  if (const std::optional<Tensor>& constant = value(input).constant();
      constant && !context_.is_statically_quantised)
    return as_floats(*constant, tensor.grid, order);
  return value(input).dequantized(*this, *tensor.grid, tensor.dtype, order);
}

Name Call::weights(size_t input, const Order& order) {
  const std::optional<Tensor>& constant = value(input).constant();
  const TensorInfo& tensor = info(input);
  if (!constant || is_quantised(info(0))) return real(input, order);
  if (tensor.dtype == DType::kFloat16 && info(0).dtype == DType::kFloat32)
    return as_floats(*constant, {}, order);
  if (tensor.dtype != DType::kUint8 || !tensor.grid) return real(input, order);
  // Before TFLite had int8, the symmetric weights of float operators went by the type uint8.
  Tensor symmetric(DType::kInt8, constant->shape());
  std::ranges::copy(constant->bytes(), symmetric.bytes().begin());
  return as_floats(symmetric, Grid{{tensor.grid->scales[0]}, {0}}, order);
}

Name Call::as_floats(const Tensor& constant, const std::optional<Grid>& grid, const Order& order) {
  budget().spend(constant.count() * size_of(DType::kFloat32));
  return Value(dequantised(constant, grid)).stored(*this, order);
}

Ints Call::constant_ints(size_t input) {
  const std::optional<Tensor>& constant = value(input).constant();
  require(constant && (constant->dtype() == DType::kInt32 || constant->dtype() == DType::kInt64),
          "input {} must be a constant of int32 or int64", input);
  budget().spend_on_records(constant->count());
  Ints values;
  for (int64_t i = 0; i < constant->count(); ++i)
    values.push_back(std::clamp<int64_t>(constant->as_int(i), INT32_MIN, INT32_MAX));
  return values;
}

Name Call::activate(const Name& x, int64_t activation) {
  const DType dtype = is_quantised(result()) ? DType::kFloat32 : result().dtype;
  switch (activation) {
    case 0: return x;
    case 1: return add("Relu", {x});
    case 2: return clip(x, -1, 1, dtype);
    case 3: return clip(x, 0, 6, dtype);
    case 4: return add("Tanh", {x});
    default: fail("its fused activation, number {}, is not supported", activation);
  }
}

Name Call::rounded(const Name& real, const TensorInfo& tensor) {
  if (!is_quantised(tensor)) return real;
  require(tensor.grid->scales.size() == 1, "its result has a scale for each channel, which only weights may");
  return quantize(real, *tensor.grid, tensor.dtype);
}

void Call::give(const Name& real, const Order& order, size_t output) {
  const bool is_plain_integer = !is_float(result(output).dtype) && result(output).dtype != DType::kBool &&
                                !is_quantised(result(output));
  require(!(is_plain_integer && has(0) && is_quantised(info(0))),
          "its input is quantised, but its result is {} without a scale", name_of(result(output).dtype));
  if (principal_.empty()) principal_ = real;
  give_stored(rounded(activate(real, option("activation")), result(output)), order, output);
}

void Call::give_stored(const Name& stored, const Order& order, size_t output) {
  if (principal_.empty()) principal_ = stored;
  give_value(Value(stored, order), output);
}

void Call::give_value(Value value, size_t output) {
  result(output);
  frame_.write(operation_.outputs[output], std::move(value));
}

void Call::update_state(size_t input, const Name& real) {
  if (info(input).is_variable) frame_.write(tensor_at(input), Value(rounded(real, info(input))));
}

}  // namespace vtakit::tflite
