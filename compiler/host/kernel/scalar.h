// What each operation means, on single values. Folding and the interpreter use this; generated code matches
// it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compiler/host/kernel/expr.h"

namespace vtakit::kernel {

// Float32 and float64 use `real`. All other types use `integer`, extended as their sign says; for 16-bit
// floats it holds the bits.
struct Scalar {
  int64_t integer = 0;
  double real = 0;
};

constexpr bool is_real(DType type) { return type == DType::kFloat32 || type == DType::kFloat64; }
constexpr bool is_half(DType type) { return type == DType::kFloat16 || type == DType::kBfloat16; }
constexpr bool is_comparison(Op op) { return op >= Op::kEqual && op <= Op::kLessEqual; }

// An operator's symbol, or a function's name as C spells it.
std::string_view name_of(Op op);

// `value` wrapped into the range of an integer type.
int64_t wrap(DType type, int64_t value);

// `type` is that of the operands. Unary operations ignore `b`.
Scalar evaluate(Op op, DType type, Scalar a, Scalar b);
Scalar convert(DType from, DType to, Scalar value);
Scalar reinterpret(DType from, DType to, Scalar value);

Scalar read_element(DType type, const std::byte* array, int64_t position);
void write_element(DType type, std::byte* array, int64_t position, Scalar value);

}  // namespace vtakit::kernel
