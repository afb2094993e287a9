#include "compiler/frontend/tflite/file/schema.h"

#include <algorithm>
#include <ranges>

namespace vtakit::tflite::schema {
namespace {

constexpr ElementType kElementTypes[] = {
    {"FLOAT32", DType::kFloat32},
    {"FLOAT16", DType::kFloat16},
    {"INT32", DType::kInt32},
    {"UINT8", DType::kUint8},
    {"INT64", DType::kInt64},
    {"STRING"},
    {"BOOL", DType::kBool},
    {"INT16", DType::kInt16},
    {"COMPLEX64", DType::kFloat32},
    {"INT8", DType::kInt8},
    {"FLOAT64", DType::kFloat64},
    {"COMPLEX128"},
    {"UINT64", DType::kUint64},
    {"RESOURCE", DType::kInt32},
    {"VARIANT"},
    {"UINT32", DType::kUint32},
    {"UINT16", DType::kUint16},
    {"INT4", DType::kInt8, 4},
    {"BFLOAT16", DType::kBfloat16},
    {"INT2", DType::kInt8, 2},
    {"UINT4", DType::kUint8, 4},
    {"FLOAT8_E4M3FN"},
    {"FLOAT8_E5M2"},
};

// In the order of their codes. Those without a translation are here so that a message can name them.
constexpr std::string_view kOperatorNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 "
    "RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM "
    "EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND "
    "TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN "
    "EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX "
    "MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV "
    "SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT "
    "REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU "
    "REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL "
    "PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE "
    "READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM "
    "MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
    "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT "
    "STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM "
    "STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM "
    "STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS "
    "STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM "
    "STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER "
    "STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE "
    "STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

// "_" is a field that is not read. A field of the type "subgraph" goes to Operation::subgraphs.
constexpr std::pair<int, std::string_view> kOptionFields[] = {
    {1, "padding:byte stride_w:int stride_h:int activation:byte dilation_w:int dilation_h:int"},
    {2, "padding:byte stride_w:int stride_h:int _ activation:byte dilation_w:int dilation_h:int"},
    {5, "padding:byte stride_w:int stride_h:int filter_w:int filter_h:int activation:byte"},
    {6, "rank:int activation:byte"},
    {7, "cell_activation:byte"},
    {8, "activation:byte shuffled_weights:byte keep_dims:byte"},
    {9, "beta:float"},
    {10, "axis:int activation:byte"},
    {11, "activation:byte"},
    {13, "radius:int bias:float alpha:float beta:float"},
    {14, "cell_activation:byte cell_clip:float projection_clip:float basic:byte"},
    {15, "_ _ align_corners:byte half_pixel:byte"},
    {17, "shape:ints"},
    {19, "block:int"},
    {21, "activation:byte"},
    {23, "axis:int batch_dims:int"},
    {27, "keep_dims:byte"},
    {28, "activation:byte"},
    {29, "activation:byte"},
    {30, "axes:ints"},
    {31, "time_major:byte cell_activation:byte"},
    {32, "begin_mask:int end_mask:int ellipsis_mask:int new_axis_mask:int shrink_mask:int offset:byte"},
    {49, "padding:byte stride_w:int stride_h:int activation:byte"},
    {58, "min:float max:float bits:int narrow_range:byte"},
    {59, "_ axis:int"},
    {61, "axis:int"},
    {64, "_ axis:int"},
    {71, "cell_activation:byte cell_clip:float projection_clip:float time_major:byte"},
    {74, "align_corners:byte half_pixel:byte"},
    {75, "alpha:float"},
    {77, "symmetric:byte"},
    {87, "time_axis:int batch_axis:int"},
    {92, "then:subgraph else:subgraph"},
    {93, "condition:subgraph body:subgraph"},
    {94, "block:int"},
    {101, "adjoint_x:byte adjoint_y:byte"},
    {102, "exclusive:byte reverse:byte"},
    {103, "initializer:subgraph"},
    {106,
     "padding:byte stride_d:int stride_w:int stride_h:int activation:byte dilation_d:int dilation_w:int "
     "dilation_h:int"},
    {111, "container:text name:text"},
    {116, "approximate:byte"},
    {kLaterOptions + 21, "_ decomposition:subgraph"},
};

}  // namespace

ElementType element_type(int number) {
  require(number >= 0 && number < std::ssize(kElementTypes), "its element type, {}, is not one of TFLite's",
          number);
  return kElementTypes[number];
}

std::string operator_name(int64_t code) {
  int64_t index = 0;
  for (const auto name : std::views::split(kOperatorNames, ' ')) {
    if (index++ == code) return {name.begin(), name.end()};
  }
  return fmt::format("number {}", code);
}

std::string_view option_fields(int type) {
  const auto* row = std::ranges::find(kOptionFields, type, [](const auto& each) { return each.first; });
  return row == std::end(kOptionFields) ? "" : row->second;
}

std::string_view custom_option_keys(std::string_view op) {
  if (op != "TFLite_Detection_PostProcess") return "";
  return "max_detections:int max_classes_per_detection:int detections_per_class:int use_regular_nms:int "
         "num_classes:int nms_score_threshold:float nms_iou_threshold:float y_scale:float x_scale:float "
         "h_scale:float w_scale:float";
}

}  // namespace vtakit::tflite::schema
