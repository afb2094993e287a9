// The language in which an operator is written, once: its checks, its shape rule and its kernel.
//
//   void flip(Definition& op) {
//     const Buffer x = op.input(0, kAnyType, 1);
//     op.result(x.dtype(), x.dims(), [&](Index i) { return x(x.dim(0) - 1 - i[0]); });
//   }
//
// Sizes are expressions, which fold where they are static. So the same lines give a node's types, its shape
// function and its kernel, and a check is made at compile time if it can be and at run time if not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/host/kernel/builder.h"
#include "compiler/ops/attribute_values.h"
#include "compiler/ops/lists.h"
#include "compiler/ops/registry.h"

namespace vtakit::ops {

using kernel::Buffer;
using kernel::Formula;
using kernel::Index;
using kernel::kIndex;
using KernelBuilder = kernel::Builder;

// The element types that an input may have.
struct Types {
  std::string_view description;
  bool (*contains)(DType);
};
inline constexpr Types kAnyType{"anything", [](DType) { return true; }};
inline constexpr Types kFloats{"a float", is_float};
inline constexpr Types kNumbers{"a number", [](DType type) { return type != DType::kBool; }};
inline constexpr Types kIntegers{"an integer",
                                 [](DType type) { return type != DType::kBool && !is_float(type); }};
inline constexpr Types kBytes{"int8 or uint8",
                              [](DType type) { return type == DType::kInt8 || type == DType::kUint8; }};
inline constexpr Types kBools{"bool", [](DType type) { return type == DType::kBool; }};

struct Rank {
  Rank(int64_t exactly) : min(exactly), max(exactly) {}
  Rank(int64_t least, int64_t most) : min(least), max(most) {}
  int64_t min;
  int64_t max;
};
inline constexpr int64_t kMaxRank = 16;
inline Rank at_least(int64_t rank) { return {rank, kMaxRank}; }

inline Expr real(const Expr& value) { return cast(DType::kFloat64, value); }

// How a message shows a value: an expression that is not constant is "?".
std::string shown(const Expr& value);
std::string shown(const Exprs& dims);
std::string shown(std::string_view text);
std::string shown(int64_t value);

// A part of a check's message, and what only the run can put in each of its "?".
struct MessageArgument {
  MessageArgument(const Expr& value) : MessageArgument(Exprs{value}, shown(value)) {}
  MessageArgument(const Exprs& dims) : MessageArgument(dims, shown(dims)) {}
  MessageArgument(std::string_view words) : text(words) {}
  MessageArgument(int64_t value) : text(shown(value)) {}

  std::string text;
  Exprs unknowns;

 private:
  MessageArgument(const Exprs& values, std::string shown_values);
};

class Definition {
 public:
  enum class Goal : uint8_t { kTypes, kShapeFunction, kKernel };

  // Runs the definition of the node's operator.
  Definition(const Graph& graph, const Node& node, Goal goal);

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  KernelBuilder& builder() { return builder_; }

  // Inputs. Each of these fails on one that is left out.

  int input_count() const { return std::ssize(node_.inputs); }
  bool has(int position) const { return node_.input(position) != kNoValue; }
  Buffer input(int position, Types types = kAnyType, Rank rank = at_least(0)) const;
  // An input of the same element type as `other`.
  Buffer input_like(int position, const Buffer& other, Rank rank = at_least(0)) const;
  // The same, with these sizes, or an undefined buffer if it is left out.
  Buffer optional_input(int position, const Buffer& other, const Exprs& dims);
  // The elements of a short input, as constants if it is one.
  Exprs list(int position, Types types) const;
  Expr scalar(int position, Types types) const;
  // The same for integers, as int64.
  Exprs integers(int position) const;
  Expr integer(int position) const;
  // For an input that decides a rank or an axis: it must be a constant.
  Ints constant_integers(int position) const;
  int64_t constant_integer(int position) const;
  // Null unless the input is a constant.
  const Tensor* constant(int position) const { return graph_.constant(node_.input(position)); }

  // Checks.

  template <typename... Args>
  void expect(const Expr& condition, fmt::string_view message, const Args&... args) {
    if (!condition.is(1)) demand(condition, message, {MessageArgument(args)...});
  }
  void expect_dims(const Buffer& buffer, const Exprs& dims);
  // Checks that a size is not negative, and small enough for a product of two not to overflow.
  Expr checked_size(const Expr& size, std::string_view what);
  // The shape that NumPy's broadcasting gives.
  Exprs broadcast(const Exprs& a, const Exprs& b);
  void expect_broadcasts_to(const Buffer& buffer, const Exprs& dims);

  // Outputs, declared in order. A kernel takes their sizes from the returned buffers.

  int output_count() const { return std::ssize(node_.outputs); }
  // One that the node does not ask for is a temporary.
  Buffer output(DType type, const Exprs& dims);
  // An output that is one formula.
  void result(DType type, const Exprs& dims, const Formula& formula);
  // A size that only the data can tell. `count` writes the statements that find it.
  Expr measure(const std::function<Expr()>& count);
  void count_multiply_adds(const Exprs& factors);
  // A definition that writes statements returns, once its outputs are declared, unless this holds.
  bool wants_kernel() const { return goal_ == Goal::kKernel; }

  // What the definition came to.

  const std::vector<TensorType>& output_types() const { return output_types_; }
  int64_t multiply_adds() const { return multiply_adds_; }
  bool checks_at_run_time() const { return checks_at_run_time_; }
  kernel::Kernel finish();

 private:
  void demand(const Expr& condition, fmt::string_view message, const std::vector<MessageArgument>& args);
  Exprs declare_dims(const TensorType& type, std::string_view name);

  const Graph& graph_;
  const Node& node_;
  Goal goal_;
  KernelBuilder builder_;
  std::vector<Buffer> inputs_;
  std::vector<TensorType> output_types_;
  Exprs dynamic_sizes_;  // Of the outputs.
  Exprs unmeasured_;     // What measure() returned where it does not count.
  int64_t multiply_adds_ = 0;
  bool checks_at_run_time_ = false;
};

// A constant that mixes with the elements of `buffer`.
Expr constant_like(const Buffer& buffer, double value);
}  // namespace vtakit::ops
