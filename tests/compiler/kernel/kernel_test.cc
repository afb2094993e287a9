#include <random>

#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/fusion.h"
#include "tests/testing/fixtures.h"

namespace vtakit::kernel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr DType kFloat = DType::kFloat32;
constexpr DType kInt = DType::kInt32;

std::vector<double> run(const Kernel& kernel, const std::vector<Tensor>& inputs, const Shape& sizes = {}) {
  const Tensor output = interpret(kernel, inputs, sizes).front();
  std::vector<double> values;
  for (int64_t i = 0; i < output.count(); ++i) values.push_back(output.as_double(i));
  return values;
}

Kernel row_sums(const Exprs& dims) {
  Builder b("row_sums");
  const Buffer x = b.input("x", kInt, dims);
  b.define(b.output("y", kInt, {dims[0]}),
           [&](Index i) { return b.sum({dims[1]}, [&](Index k) { return x(i[0], k[0]); }); });
  return b.finish();
}

Kernel doubling(const Exprs& dims) {
  Builder b("doubling");
  const Buffer x = b.input("x", kInt, dims);
  b.define(b.output("y", kInt, dims), [&](Index i) { return x(i) * 2; });
  return b.finish();
}

TEST(Expr, IntegerDivisionNeverTraps) {
  EXPECT_EQ((Expr(-7) / 2).as_int(), -3);
  EXPECT_EQ(floor_div(Expr(-7), Expr(2)).as_int(), -4);
  EXPECT_EQ(floor_mod(-7, 2).as_int(), 1);
  EXPECT_EQ(floor_mod(7, -2).as_int(), -1);
  EXPECT_EQ((Expr(7) / 0).as_int(), 0);
  EXPECT_EQ((Expr(INT64_MIN) / -1).as_int(), INT64_MIN);
}

TEST(Expr, CastsSaturateThenWrap) {
  EXPECT_EQ(cast(kInt, 1e20).as_int(), INT32_MAX);
  EXPECT_EQ(cast(kInt, NAN).as_int(), 0);
  EXPECT_EQ(cast(DType::kUint8, 257.9).as_int(), 1);
  EXPECT_EQ(cast(DType::kFloat16, 2049.0F)->real, 2048);
  EXPECT_EQ(cast(DType::kFloat16, 2051.0F)->real, 2052);
  EXPECT_EQ(cast(DType::kFloat16, 65520.0F)->real, INFINITY);
  EXPECT_EQ(cast(DType::kBfloat16, 257.0F)->real, 256);
}

TEST(Expr, LiteralsTakeTheOtherOperandsType) {
  const Buffer bytes("bytes", DType::kInt8, {});
  const Buffer floats("floats", kFloat, {});
  EXPECT_EQ((bytes() + 1).dtype(), DType::kInt8);
  EXPECT_EQ((floats() * 0.5).dtype(), kFloat);
  EXPECT_EQ((bytes() * floats()).dtype(), kFloat);
}

TEST(Simplify, UndoesUnravelling) {
  const Exprs dims = {3, 5, 7};
  const Expr position = variable("p", {0, 104});
  EXPECT_EQ(to_string(simplify(ravel(unravel(position, dims), dims))), "p");
  const Exprs index = {variable("a", {0, 2}), variable("b", {0, 4}), variable("c", {0, 6})};
  EXPECT_EQ(to_string(simplify(unravel(ravel(index, dims), {15, 7})[0])), "a * 5 + b");
}

TEST(Simplify, KeepsTheValueOfRandomIndices) {
  std::mt19937 random(1);
  const Expr a = variable("a", {0, 5});
  const Expr b = variable("b", {0, 3});
  // Each expression is built twice: over variables, and over the numbers that they stand for.
  const std::function<Expr(std::mt19937&, int, const Expr&, const Expr&)> build =
      [&](auto& from, int depth, const Expr& x, const Expr& y) -> Expr {
    const int constant = 1 + from() % 12;
    if (depth == 0) return from() % 2 == 0 ? x * constant : y;
    const Expr left = build(from, depth - 1, x, y);
    switch (from() % 7) {
      case 0: return left - build(from, depth - 1, x, y);
      case 1: return left / constant;
      case 2: return left % constant;
      case 3: return left * constant;
      case 4: return min(left, constant) - 2;
      case 5: return left / constant * constant + left % constant;
      default: return left + build(from, depth - 1, x, y);
    }
  };
  for (int trial = 0; trial < 300; ++trial, random.discard(50)) {
    std::mt19937 first = random;
    const Expr simplified = simplify(build(first, 4, a, b));
    for (int point = 0; point < 24; ++point) {
      std::mt19937 again = random;
      ASSERT_EQ(substitute(simplified, {{a, point / 4}, {b, point % 4}}).as_int(),
                build(again, 4, point / 4, point % 4).as_int())
          << to_string(simplified);
    }
  }
}

TEST(Printer, ShowsLoopsAndReductions) {
  EXPECT_EQ(to_string(row_sums({2, 3})), R"(kernel row_sums(x: int32[2, 3]) -> (y: int32[2])
  local y_sum: int32[2]
  for y_sum.i0 < 2
    reduce y_sum.k0 < 3
      y_sum[y_sum.i0] = y_sum[y_sum.i0] + x[y_sum.i0, y_sum.k0] from int32(0)
  for y.i0 < 2
    y[y.i0] = y_sum[y.i0]
)");
}

TEST(Interpreter, AnEmptyReductionGivesItsInitialValue) {
  Builder b("maximum");
  const Expr count = b.size("count");
  const Buffer x = b.input("x", kFloat, {count});
  b.define(b.output("y", kFloat, {}), [&](Index) { return b.max({count}, x); });
  const Kernel kernel = b.finish();
  EXPECT_THAT(run(kernel, {Tensor::of<float>({3}, {1, 5, 2})}, {3}), ElementsAre(5));
  EXPECT_THAT(run(kernel, {Tensor(kFloat, {0})}, {0}), ElementsAre(-INFINITY));
}

TEST(Interpreter, RunsStatementsInOrder) {
  Builder b("insertion_sort");
  const Buffer x = b.input("x", kInt, {5});
  const Buffer y = b.output("y", kInt, {5});
  b.for_range(0, 5, [&](const Expr& next) {
    const Buffer at = b.scalar("at", next);
    b.while_loop(at() > 0 && y(at() - 1) > x(next), [&] {
      b.store(y, {at()}, y(at() - 1));
      b.assign(at, at() - 1);
    });
    b.store(y, {at()}, x(next));
  });
  EXPECT_THAT(run(b.finish(), {Tensor::of<int32_t>({5}, {4, 1, 5, 1, 3})}), ElementsAre(1, 1, 3, 4, 5));
}

TEST(Interpreter, ReportsFailedChecksAndStrayReads) {
  const auto gather = [](bool checked) {
    Builder b("gather");
    const Buffer x = b.input("x", kInt, {2});
    b.define(b.output("y", kInt, {2}), [&](Index i) {
      if (checked) b.check(x(i) < 2, "an index is out of range");
      return x(x(i));
    });
    return error_of([&] { run(b.finish(), {Tensor::of<int32_t>({2}, {1, 2})}); });
  };
  EXPECT_EQ(gather(true), "an index is out of range");
  EXPECT_EQ(gather(false), "index 2 is outside axis 0 of 'x', of shape 2");
  EXPECT_THAT(error_of([] { run(doubling({2}), {Tensor(kFloat, {2})}); }),
              HasSubstr("is int32 2, not float32 2"));
}

TEST(Fusion, JoinsKernelsAcrossAChangeOfShape) {
  const std::vector<int> links = {0};
  const Kernel joint = fuse(fuse(doubling({6}), doubling({3, 2}), links), row_sums({2, 3}), links);
  EXPECT_THAT(run(joint, {Tensor::of<int32_t>({6}, {1, 2, 3, 4, 5, 6})}), ElementsAre(24, 60));
}

TEST(Fusion, JoinsAKernelWithItself) {
  const Kernel kernel = doubling({2});
  EXPECT_THAT(run(fuse(kernel, kernel, std::vector{0}), {Tensor::of<int32_t>({2}, {1, 3})}),
              ElementsAre(4, 12));
}

TEST(Fusion, AReductionTakesInOnlyPointwiseReaders) {
  const std::vector<int> links = {0};
  EXPECT_TRUE(worth_fusing(row_sums({6, 3}), doubling({6}), links));
  EXPECT_FALSE(worth_fusing(row_sums({6, 3}), row_sums({2, 3}), links));
}

}  // namespace
}  // namespace vtakit::kernel
