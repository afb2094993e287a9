// Kernels that are written and scheduled by hand.
#include <vtakit/schedule.h>

#include <cmath>
#include <numbers>

#include "compiler/host/kernel/scalar.h"
#include "gpu_fixture.h"

namespace vtakit::kernel {
namespace {

using codegen::CudaKernel;
using testing::HasSubstr;

Kernel blur(int64_t rows, int64_t columns) {
  Builder b("blur");
  const Buffer x = b.input("x", kFloat, {rows, columns + 2});
  b.define(b.output("y", kFloat, {rows, columns}),
           [&](Index i) { return x(i[0], i[1]) + x(i[0], i[1] + 1) + x(i[0], i[1] + 2); });
  return b.finish();
}

class Kernels : public OnGpu {};

// The manual's example.
TEST_P(Kernels, WhatIsComputedAtABlockIsSharedByItsThreads) {
  Schedule s(blur(3, 1000));
  const std::string cache = s.cache_read("y", "x");
  const auto [tiles, column] = s.split("y.i1", 128);
  s.compute_at(cache, tiles);
  s.bind("y.i0", "blockIdx.y");
  s.bind(tiles, "blockIdx.x");
  s.bind(column, "threadIdx.x");
  s.bind("x_cache.i1", "threadIdx.x");

  CudaKernel kernel(s.kernel());
  EXPECT_THAT(kernel.ptx(),
              testing::AllOf(HasSubstr(".shared"), HasSubstr("bar.sync"), HasSubstr(".reqntid 130, 1, 1")));
  const Tensors x{random(kFloat, {3, 1002})};
  EXPECT_TRUE(std::ranges::equal(kernel.run(x).at(0).bytes(), interpret(blur(3, 1000), x).at(0).bytes()));
}

TEST_P(Kernels, AGridPastItsLimitIsRefusedWhenItsSizeIsKnown) {
  Builder b("copy");
  const Buffer x = b.input("x", kFloat, {b.size("n")});
  b.define(b.output("y", kFloat, x.dims()), x);
  Schedule s(b.finish());
  s.bind("y.i0", "blockIdx.y");
  CudaKernel kernel(s.kernel());
  const auto copy = [&](int64_t n) { return kernel.run(Tensors{Tensor(kFloat, {n})}, Shape{n}).at(0); };
  EXPECT_EQ(error_of([&] { copy(65536); }), "blockIdx.y would count to 65536, past CUDA's limit of 65535");
  EXPECT_EQ(copy(65535).as_double(65534), 0);
  EXPECT_EQ(copy(0).count(), 0);
}

std::vector<double> arguments_for(DType type, std::mt19937& dice) {
  const double top = type == kFloat ? 127.9 : 1023.9;
  std::vector<double> values{
      0,    1,        0.5, 2,      3,    88.7, 709.7, 710.4, 745, std::numbers::pi, std::numbers::pi / 2,
      1e22, INFINITY, NAN, 1e-310, 1e-40};
  for (int count = 0; count < 300; ++count) {
    values.push_back(std::exp2(std::uniform_real_distribution(-top, top)(dice)));
    values.push_back(std::exp2(std::uniform_real_distribution(-6.0, 6.0)(dice)));
    values.push_back(1 +
                     std::exp2(std::uniform_real_distribution(-40.0, 0.0)(dice)) * (count % 2 == 0 ? 1 : -1));
  }
  for (const double value : std::vector(values)) values.push_back(-value);
  return values;
}

// Against the C library, which the interpreter calls.
void expect_accurate(Op op, const Tensors& inputs) {
  const DType type = inputs[0].dtype();
  Builder b("function");
  std::vector<Buffer> operands;
  for (const Tensor& input : inputs) operands.push_back(b.input("x", type, {input.count()}));
  b.define(b.output("y", type, operands[0].dims()), [&](Index i) {
    return apply(op, operands.size() == 1 ? Exprs{operands[0](i)} : Exprs{operands[0](i), operands[1](i)});
  });
  Schedule s(b.finish());
  s.bind("y.i0", "blockIdx.x");
  const Tensor found = CudaKernel(s.kernel()).run(inputs).at(0);
  const Tensor expected = interpret(s.kernel(), inputs).at(0);
  for (int64_t i = 0; i < found.count(); ++i) {
    const double got = found.as_double(i);
    const double wanted = expected.as_double(i);
    const double tolerance =
        type == kFloat ? 4e-7 * std::abs(wanted) + 3e-45 : 1e-14 * std::abs(wanted) + 1e-323;
    ASSERT_TRUE(std::isnan(wanted)
                    ? std::isnan(got)
                    : got == wanted || (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance))
        << fmt::format("{} {} of {} ({}) is {}, not {}", name_of(type), name_of(op), inputs[0].as_double(i),
                       inputs.back().as_double(i), got, wanted);
  }
}

Tensor tensor_of(DType type, const std::vector<double>& values) {
  return type == kFloat ? Tensor::of({std::ssize(values)}, std::vector<float>(values.begin(), values.end()))
                        : Tensor::of({std::ssize(values)}, values);
}

TEST_P(Kernels, ElementaryFunctionsAreAccurateOverTheirWholeRange) {
  for (const DType type : {kFloat, DType::kFloat64}) {
    const Tensor x = tensor_of(type, arguments_for(type, dice_));
    for (auto op = static_cast<int>(Op::kSqrt); op <= static_cast<int>(Op::kAtanh); ++op) {
      if (type == kFloat || static_cast<Op>(op) != Op::kErf) expect_accurate(static_cast<Op>(op), {x});
    }
  }
}

TEST_P(Kernels, PowersFollowTheCLibrarysSpecialCases) {
  const std::vector<double> some{0,    -0.0, 1,    -1,    2,    -2,    3,        -3,        0.5,
                                 -0.5, 7.3,  -7.3, 1e-30, 1e30, -1e30, INFINITY, -INFINITY, NAN};
  std::vector<double> bases;
  std::vector<double> exponents;
  for (const double base : some) {
    bases.insert(bases.end(), some.size(), base);
    exponents.insert(exponents.end(), some.begin(), some.end());
  }
  expect_accurate(Op::kPow, {tensor_of(kFloat, bases), tensor_of(kFloat, exponents)});
}

RUN_EMULATED_AND_ON_A_REAL_GPU(Kernels);

std::string refusal_of(Kernel kernel, const std::function<void(Schedule&)>& steps) {
  Schedule s(std::move(kernel));
  steps(s);
  return error_of([&] { CudaKernel{s.kernel()}; });
}

TEST(GpuLimits, AScheduleThatCannotBeLaunchedIsRefusedWithItsNumbers) {
  EXPECT_THAT(refusal_of(blur(1, 2000), [](Schedule& s) { s.bind("y.i1", "threadIdx.x"); }),
              HasSubstr("at most 1024"));
  EXPECT_THAT(refusal_of(blur(65, 2), [](Schedule& s) { s.bind("y.i0", "threadIdx.z"); }),
              HasSubstr("at most 64"));
  EXPECT_THAT(refusal_of(blur(70'000, 2), [](Schedule& s) { s.bind("y.i0", "blockIdx.z"); }),
              HasSubstr("counts only to 65535"));
  const auto bind = [](const std::string& rows, const std::string& columns) {
    return [=](Schedule& s) {
      s.bind("y.i0", rows);
      s.bind("y.i1", columns);
    };
  };
  EXPECT_THAT(refusal_of(blur(64, 64), bind("threadIdx.y", "threadIdx.x")),
              HasSubstr("a block of 64x64x1 threads"));
  EXPECT_THAT(refusal_of(blur(64, 64), bind("threadIdx.x", "blockIdx.x")),
              HasSubstr("'y.i1' is bound to blockIdx.x"));
  const auto cache_whole_rows = [](Schedule& s) {
    s.compute_at(s.cache_read("y", "x"), "y.i0");
    s.bind("y.i0", "blockIdx.x");
    s.bind(s.split("y.i1", 64).second, "threadIdx.x");
  };
  EXPECT_THAT(refusal_of(blur(2, 12'287), cache_whole_rows), HasSubstr("49168 bytes of shared memory"));
  EXPECT_EQ(refusal_of(blur(2, 12'286), cache_whole_rows), "no error");
}

}  // namespace
}  // namespace vtakit::kernel
