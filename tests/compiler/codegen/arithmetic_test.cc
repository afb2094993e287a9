// Generated code against the interpreter, and against the C library.
#include <cmath>

#include "compiler/host/jit/compiled_kernel.h"
#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/schedule/schedule.h"
#include "tests/testing/fixtures.h"

namespace vtakit::codegen {
namespace {

using namespace kernel;

constexpr DType kTypes[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBfloat16,
                            DType::kBool,    DType::kInt8,    DType::kUint8,   DType::kInt16,
                            DType::kUint16,  DType::kInt32,   DType::kUint32,  DType::kInt64,
                            DType::kUint64};

Tensor awkward_values(DType type) {
  const std::vector<double> values = {
      0,    -0.0,  1,        -1,        0.5,   -0.5,    1.5,          2.5,           -2.5,
      3,    7,     -7,       8,         31,    64,      127,          -128,          255.5,
      2049, 65519, 65520,    6e-8,      1e-40, 8388609, 2147483648.0, -2147483649.0, 4294967296.0,
      1e19, -1e19, INFINITY, -INFINITY, NAN};
  Tensor tensor(type, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) {
    const Scalar single =
        convert(DType::kFloat64, is_half(type) ? DType::kFloat32 : type, {.real = values[i]});
    write_element(type, tensor.bytes().data(), i,
                  is_half(type) ? convert(DType::kFloat32, type, single) : single);
  }
  return tensor;
}

// With the innermost loop of every stage in vectors of `lanes`.
Kernel vectorized(const Kernel& kernel, int lanes) {
  Schedule schedule(kernel);
  for (const Stmt& stmt : kernel.body) {
    const Loop* loop = &std::get<Loop>(stmt);
    while (const auto* inner = std::get_if<Loop>(&loop->body.front())) loop = inner;
    schedule.vectorize(schedule.split(loop->name, lanes).second);
  }
  return schedule.kernel();
}

// This processor's best, and on x86 the baseline too, which has no instruction that rounds.
std::vector<Target> runnable_targets() {
  const Target host = find_target("host");
  if (host.architecture != Architecture::kX86_64) return {host};
  return {host, {Architecture::kX86_64, "generic", {}, 16, 16}};
}

void expect_as_interpreted(const Kernel& kernel, const std::vector<Tensor>& inputs, const Target& target,
                           int lanes) {
  const std::vector<Tensor> expected = interpret(kernel, inputs);
  const std::vector<Tensor> actual = CompiledKernel(vectorized(kernel, lanes), 1, target).run(inputs);
  for (size_t k = 0; k < expected.size(); ++k) {
    const int64_t size = size_of(expected[k].dtype());
    for (int64_t i = 0; i < expected[k].count(); ++i) {
      if (std::isnan(expected[k].as_double(i)) && std::isnan(actual[k].as_double(i))) continue;
      ASSERT_TRUE(std::ranges::equal(expected[k].bytes().subspan(i * size, size),
                                     actual[k].bytes().subspan(i * size, size)))
          << kernel.outputs[k].name() << " of " << name_of(inputs[0].dtype()) << ", element " << i << ": "
          << actual[k].as_double(i) << " for " << expected[k].as_double(i);
    }
  }
}

TEST(Arithmetic, EveryExactOperationAndCastMatchesTheInterpreter) {
  for (const DType type : kTypes) {
    const Tensor values = awkward_values(type);
    Builder b("operations");
    const Buffer x = b.input("x", type, {values.count()});
    const auto add = [&](std::string_view name, DType result, const Exprs& dims, const Formula& formula) {
      b.define(b.output(std::string(name), result, dims), formula);
    };
    for (const DType to : kTypes) add(name_of(to), to, x.dims(), [&](Index i) { return cast(to, x(i)); });
    for (auto op = Op::kAdd; op <= Op::kSqrt && !is_half(type);
         op = static_cast<Op>(static_cast<int>(op) + 1)) {
      const bool bitwise = op >= Op::kAnd && op <= Op::kShiftRight;
      const bool shifts = op == Op::kShiftLeft || op == Op::kShiftRight;
      if (op == Op::kPow || (bitwise && is_float(type)) || (shifts && type == DType::kBool)) continue;
      const Formula formula = [&](Index i) {
        return op < Op::kNeg ? apply(op, {x(i[0]), x(i[1])}) : apply(op, {x(i[1])});
      };
      add(name_of(op), formula({0, 1}).dtype(), {values.count(), values.count()}, formula);
    }
    const Kernel kernel = b.finish();
    expect_as_interpreted(kernel, {values}, runnable_targets().front(), 8);
    expect_as_interpreted(kernel, {values}, runnable_targets().back(), 1);
  }
}

TEST(Arithmetic, EveryFloat16SurvivesFloat32AndHalfwayPointsRoundToEven) {
  Tensor halves(DType::kFloat16, {1 << 16});
  for (int bits = 0; bits < 1 << 16; ++bits)
    write_element(DType::kFloat16, halves.bytes().data(), bits, {bits});
  Builder b("halves");
  const Buffer x = b.input("x", DType::kFloat16, {1 << 16});
  b.define(b.output("wide", DType::kFloat32, x.dims()), x);
  b.define(b.output("between", DType::kFloat16, {0xffff}), [&](Index i) { return (x(i) + x(i[0] + 1)) / 2; });
  expect_as_interpreted(b.finish(), {halves}, find_target("host"), 16);
}

TEST(Arithmetic, ElementaryFunctionsStayWithinTheirBound) {
  std::vector<float> points = {0, INFINITY, -INFINITY, NAN, 88.7F, 88.8F, -200};
  // NOLINTBEGIN(bugprone-float-loop-counter): the points only need to cover the range
  for (double magnitude = 1e-44; magnitude < 1e38;
       magnitude *= magnitude > 1e-3 && magnitude < 100 ? 1.0003 : 1.1) {
    points.insert(points.end(), {static_cast<float>(magnitude), static_cast<float>(-magnitude)});
  }
  // NOLINTEND(bugprone-float-loop-counter)
  const std::vector<std::pair<Op, double (*)(double)>> functions = {{Op::kExp, std::exp},
                                                                    {Op::kLog, std::log},
                                                                    {Op::kTanh, std::tanh},
                                                                    {Op::kErf, std::erf},
                                                                    {Op::kSin, std::sin}};
  for (const auto& [op, reference] : functions) {
    Builder b("function");
    const Buffer x = b.input("x", DType::kFloat32, {points.size()});
    b.define(b.output("y", DType::kFloat32, x.dims()), [&x, op = op](Index i) { return apply(op, {x(i)}); });
    const Tensor y = CompiledKernel(vectorized(b.finish(), 8))
                         .run(std::vector{Tensor::of({std::ssize(points)}, points)})
                         .front();
    for (size_t i = 0; i < points.size(); ++i) {
      const float expected = reference(points[i]);
      const float actual = y.as_double(i);
      if (actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
      ASSERT_TRUE(std::isfinite(expected) && std::abs(actual - expected) <= 4e-7 * std::abs(expected) + 3e-45)
          << name_of(op) << "(" << points[i] << ") = " << actual << ", not " << expected;
    }
  }
}

TEST(Checks, AFailureInAnyLaneOrThreadNamesItsCause) {
  Builder b("positive");
  const Expr count = b.size("count");
  const Buffer x = b.input("x", DType::kInt32, {count});
  b.for_each({count}, [&](Index i) {
    b.check(x(i) != 0, "an element is zero");
    b.check(x(i) > 0, "an element is negative");
  });
  Schedule schedule(b.finish());
  const auto [outer, lanes] = schedule.split("i0", 8);
  schedule.vectorize(lanes);
  schedule.parallel(outer);
  CompiledKernel kernel(schedule.kernel(), 2);
  std::vector<int32_t> values(21, 1);
  const auto run = [&] {
    return error_of([&] { kernel.run(std::vector{Tensor::of({21}, values)}, Shape{21}); });
  };
  EXPECT_EQ(run(), "no error");
  values[20] = -1;
  EXPECT_EQ(run(), "an element is negative");
}

}  // namespace
}  // namespace vtakit::codegen
