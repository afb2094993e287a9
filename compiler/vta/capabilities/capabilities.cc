#include "compiler/vta/capabilities/capabilities.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/vta/capabilities/conditions.h"

namespace vtakit::placement {
namespace {

using enum Capability::Result;

// In the manual's order.
constexpr Capability kCapabilities[] = {
    {"Conv", Form::kConvolution, &kImages},
    {"ConvTranspose", Form::kConvolution, &kImages},
    {"Gemm", Form::kMatrixProduct, &kMatrices},
    {"MatMul", Form::kMatrixProduct, &kMatrices},
    {"Add", Form::kArithmetic, &kSums},
    {"Sub", Form::kArithmetic, &kSums},
    {"Sum", Form::kArithmetic, &kSums},
    {"Mul", Form::kArithmetic, &kFactors},
    {"Div", Form::kArithmetic, &kFactors},
    {"BatchNormalization", Form::kBatchNorm, &kInference},
    {"AveragePool", Form::kPool, &kPooling},
    {"MaxPool", Form::kPool, &kPooling, kSelected},
    {"GlobalAveragePool", Form::kGlobalPool, &kOverPixels},
    {"GlobalMaxPool", Form::kGlobalPool, &kOverPixels, kSelected},
    {"ReduceMean", Form::kGlobalPool, &kOverPixels},
    {"ReduceMax", Form::kGlobalPool, &kOverPixels, kSelected},
    {"Concat", Form::kConcat, &kAnyAxis, kWhole},
    {"Slice", Form::kPick, &kConstantPositions, kSelected},
    {"Split", Form::kPick, &kConstantPositions, kSelected},
    {"Gather", Form::kPick, &kConstantPositions, kSelected},
    {"Expand", Form::kPick, &kConstantPositions, kSelected},
    {"Tile", Form::kPick, &kConstantPositions, kSelected},
    {"DepthToSpace", Form::kRearrangement, &kAlways, kSelected},
    {"SpaceToDepth", Form::kRearrangement, &kAlways, kSelected},
    {"Resize", Form::kResize, &kResizing, kSelected},
    {"Pad", Form::kPad, &kConstantBorder, kSelected},
    {"Relu", Form::kClamp, &kBounds, kWhole},
    {"Clip", Form::kClamp, &kBounds, kWhole},
    {"Max", Form::kClamp, &kBounds, kWhole},
    {"Min", Form::kClamp, &kBounds, kWhole},
    {"LeakyRelu", Form::kLeakyRelu, &kSlopes},
    {"PRelu", Form::kLeakyRelu, &kSlopes},
    {"HardSigmoid", Form::kHardSigmoid, &kAlways},
    {"Softmax", Form::kSoftmax, &kShares},
    {"LayerNormalization", Form::kNormalization, &kNorms},
    {"RMSNormalization", Form::kNormalization, &kNorms},
    {"LpNormalization", Form::kNormalization, &kNorms},
    // Cast is left out: it comes ahead of a model's first quantisation, where the host has the data anyway.
    {"Abs", Form::kTable, &kFunctionOfOneTensor},
    {"Acos", Form::kTable, &kFunctionOfOneTensor},
    {"Acosh", Form::kTable, &kFunctionOfOneTensor},
    {"And", Form::kTable, &kFunctionOfOneTensor},
    {"Asin", Form::kTable, &kFunctionOfOneTensor},
    {"Asinh", Form::kTable, &kFunctionOfOneTensor},
    {"Atan", Form::kTable, &kFunctionOfOneTensor},
    {"Atanh", Form::kTable, &kFunctionOfOneTensor},
    {"Ceil", Form::kTable, &kFunctionOfOneTensor},
    {"Celu", Form::kTable, &kFunctionOfOneTensor},
    {"Cos", Form::kTable, &kFunctionOfOneTensor},
    {"Cosh", Form::kTable, &kFunctionOfOneTensor},
    {"Elu", Form::kTable, &kFunctionOfOneTensor},
    {"Equal", Form::kTable, &kFunctionOfOneTensor},
    {"Erf", Form::kTable, &kFunctionOfOneTensor},
    {"Exp", Form::kTable, &kFunctionOfOneTensor},
    {"Floor", Form::kTable, &kFunctionOfOneTensor},
    {"Gelu", Form::kTable, &kFunctionOfOneTensor},
    {"Greater", Form::kTable, &kFunctionOfOneTensor},
    {"GreaterOrEqual", Form::kTable, &kFunctionOfOneTensor},
    {"HardSwish", Form::kTable, &kFunctionOfOneTensor},
    {"Identity", Form::kTable, &kFunctionOfOneTensor},
    {"Less", Form::kTable, &kFunctionOfOneTensor},
    {"LessOrEqual", Form::kTable, &kFunctionOfOneTensor},
    {"Log", Form::kTable, &kFunctionOfOneTensor},
    {"Mean", Form::kTable, &kFunctionOfOneTensor},
    {"Mish", Form::kTable, &kFunctionOfOneTensor},
    {"Neg", Form::kTable, &kFunctionOfOneTensor},
    {"Not", Form::kTable, &kFunctionOfOneTensor},
    {"Or", Form::kTable, &kFunctionOfOneTensor},
    {"Pow", Form::kTable, &kFunctionOfOneTensor},
    {"Reciprocal", Form::kTable, &kFunctionOfOneTensor},
    {"Round", Form::kTable, &kFunctionOfOneTensor},
    {"Selu", Form::kTable, &kFunctionOfOneTensor},
    {"Shrink", Form::kTable, &kFunctionOfOneTensor},
    {"Sigmoid", Form::kTable, &kFunctionOfOneTensor},
    {"Sign", Form::kTable, &kFunctionOfOneTensor},
    {"Sin", Form::kTable, &kFunctionOfOneTensor},
    {"Sinh", Form::kTable, &kFunctionOfOneTensor},
    {"Softplus", Form::kTable, &kFunctionOfOneTensor},
    {"Softsign", Form::kTable, &kFunctionOfOneTensor},
    {"Sqrt", Form::kTable, &kFunctionOfOneTensor},
    {"Swish", Form::kTable, &kFunctionOfOneTensor},
    {"Tan", Form::kTable, &kFunctionOfOneTensor},
    {"Tanh", Form::kTable, &kFunctionOfOneTensor},
    {"ThresholdedRelu", Form::kTable, &kFunctionOfOneTensor},
    {"Where", Form::kTable, &kFunctionOfOneTensor},
};

}  // namespace

std::span<const Capability> all_capabilities() { return kCapabilities; }

const Capability* find_capability(std::string_view op) {
  const Capability* found = std::ranges::find(kCapabilities, op, &Capability::op);
  return found == std::end(kCapabilities) ? nullptr : found;
}

bool has_form(const Node& node, Form form) {
  const Capability* capability = find_capability(node.op);
  return capability != nullptr && capability->form == form;
}

std::optional<Reason> why_not(const Capability& capability, const Constants& constants, const Node& node) {
  const auto check = capability.conditions->check;
  return check != nullptr ? accel::refusal_of([&] { check(constants, node); }) : std::nullopt;
}

std::optional<Reason> why_not(const Conditions& conditions, const Extensions& extensions) {
  if (conditions.extension == nullptr || extensions.*conditions.extension) return std::nullopt;
  const auto* entry = std::ranges::find(kExtensionSwitches, conditions.extension, &ExtensionSwitch::enabled);
  return accel::lacks_extension(entry->name);
}

bool selects_elements(const Capability& capability, const Node& node) {
  return capability.result == kSelected &&
         (capability.form != Form::kResize || node.attributes.text("mode", "nearest") == "nearest");
}

bool is_product(const Node& node) {
  return has_form(node, Form::kConvolution) || has_form(node, Form::kMatrixProduct);
}

bool is_element_wise(const Node& node) {
  constexpr Form kForms[] = {Form::kArithmetic, Form::kClamp, Form::kLeakyRelu, Form::kHardSigmoid,
                             Form::kTable};
  const Capability* capability = find_capability(node.op);
  return capability != nullptr ? std::ranges::count(kForms, capability->form) > 0 : is_conversion(node);
}

bool is_rearrangement(const Node& node) {
  return node.op == "Transpose" || ops::is_view(node) || has_form(node, Form::kRearrangement);
}

bool only_picks(const Node& node) {
  return has_form(node, Form::kPick) ||
         (node.op == "Pad" && node.attributes.text("mode", "constant") != "constant");
}

std::string capabilities_as_markdown() {
  std::string text = "| Operator | Conditions |\n|---|---|\n";
  std::string ops;
  for (const Capability& it : kCapabilities) {
    ops += fmt::format("{}{}", ops.empty() ? "" : ", ", it.op);
    const Capability* next = &it + 1;
    if (next != std::end(kCapabilities) && next->conditions == it.conditions) continue;
    text += fmt::format("| {} | {} |\n", std::exchange(ops, {}), it.conditions->text);
  }
  return text;
}

}  // namespace vtakit::placement
