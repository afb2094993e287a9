// What the accelerator can do with each operator. The partitioner, the quantiser and the manual all read this
// one table.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "compiler/vta/capabilities/constants.h"
#include "hardware/config/config.h"

namespace vtakit::placement {

// The kind of layer or stage that an operator becomes. The partitioner has a rule for each.
enum class Form : uint8_t {
  kConvolution,
  kMatrixProduct,
  kArithmetic,
  kBatchNorm,
  kPool,
  kGlobalPool,
  kConcat,
  kPick,           // these two take no layer of their own
  kRearrangement,  //
  kResize,
  kPad,
  kClamp,
  kLeakyRelu,
  kHardSigmoid,
  kSoftmax,
  kNormalization,
  kTable,  // only as part of a function of one tensor
};

// What a node must be like, however it is quantised and wherever its data lies.
struct Conditions {
  std::string_view text;                                   // for the manual
  void (*check)(const Constants&, const Node&) = nullptr;  // refuses
  ExtensionFlag extension = nullptr;                       // that the config must have
};

struct Capability {
  enum class Result : uint8_t {
    kReal,      // any real number, to be rounded by a QuantizeLinear further on
    kWhole,     // the same, but whole numbers for whole inputs, so the node may also work on integers
    kSelected,  // elements of the first input, which keep its quantisation
  };

  std::string_view op;
  Form form = Form::kTable;
  const Conditions* conditions = nullptr;
  Result result = Result::kReal;
};

std::span<const Capability> all_capabilities();

// Null if the accelerator has nothing for the operator.
const Capability* find_capability(std::string_view op);

// Whether the operator has this form, be its conditions met or not.
bool has_form(const Node& node, Form form);

// Why the node fails its capability's conditions, if it does. Its sizes must be fixed.
std::optional<Reason> why_not(const Capability& capability, const Constants& constants, const Node& node);

// Whether the node's results are elements of its first input. A linear Resize mixes them instead.
bool selects_elements(const Capability& capability, const Node& node);

// Why a config cannot meet the conditions, if it cannot.
std::optional<Reason> why_not(const Conditions& conditions, const Extensions& extensions);

// Whether each element of the result depends on the same element of each operand, and so a table can hold it.
bool is_element_wise(const Node& node);

// Conv, ConvTranspose, Gemm or MatMul.
bool is_product(const Node& node);

// Reshape, Transpose and their kin, which change only how the model's axes map onto the device's.
bool is_rearrangement(const Node& node);

// Slice, Gather and their kin, and a Pad that repeats elements.
bool only_picks(const Node& node);

// The table of docs/placement.md.
std::string capabilities_as_markdown();

}  // namespace vtakit::placement
