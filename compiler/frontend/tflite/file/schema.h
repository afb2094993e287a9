// The part of TFLite's schema, version 3, that vtakit reads: the numbers of its fields, types and operators.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/tensor.h"

namespace vtakit::tflite::schema {

inline constexpr uint32_t kVersion = 3;

// A union takes two numbers: one for its type, and the next for its table.
struct Model {
  static constexpr int kVersion = 0, kOperatorCodes = 1, kSubgraphs = 2, kBuffers = 4;
};
struct OperatorCode {
  static constexpr int kNarrowCode = 0, kCustomName = 1, kCode = 3;
};
struct Buffer {
  static constexpr int kData = 0, kOffset = 1, kSize = 2;
};
struct Subgraph {
  static constexpr int kTensors = 0, kInputs = 1, kOutputs = 2, kOperators = 3;
};
struct Operator {
  static constexpr int kCodeIndex = 0, kInputs = 1, kOutputs = 2, kOptionsType = 3, kOptions = 4,
                       kCustomOptions = 5, kIntermediates = 8, kLaterOptionsType = 11, kLaterOptions = 12;
};
struct Tensor {
  static constexpr int kShape = 0, kType = 1, kBuffer = 2, kName = 3, kQuantization = 4, kIsVariable = 5,
                       kSparsity = 6, kSignature = 7, kExternalBuffer = 10;
};
struct Quantization {
  static constexpr int kScales = 2, kZeroPoints = 3, kDetailsType = 4, kAxis = 6;
};
struct Sparsity {
  static constexpr int kTraversalOrder = 0, kBlockMap = 1, kLevels = 2;
};
struct SparseLevel {
  static constexpr int kIsCompressed = 0, kDenseSize = 1, kSegmentsType = 2, kIndicesType = 4;
};

struct ElementType {
  std::string_view name;
  std::optional<DType> dtype;  // None if vtakit lacks it.
  int packed_bits = 0;         // For types that share a byte.
};
ElementType element_type(int number);

inline constexpr int kCustomOperator = 32;
// "CONV_2D"
std::string operator_name(int64_t code);

// The fields of a table of options, in order, each as "name:type". Empty for a table that is not read.
// The members of the schema's second union of options count from kLaterOptions.
inline constexpr int kLaterOptions = 256;
std::string_view option_fields(int type);

// The same for the keys of a custom operator's FlexBuffer.
std::string_view custom_option_keys(std::string_view op);

}  // namespace vtakit::tflite::schema
