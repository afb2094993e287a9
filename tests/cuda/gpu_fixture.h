// Fixtures that give a test a GPU: the driver's test double, or a real one.
#pragma once

#include <random>

#include "compiler/ops/builder.h"
#include "double/double.h"
#include "runtime/module/module.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

using Tensors = std::vector<Tensor>;

inline constexpr DType kFloat = DType::kFloat32;

// Afterwards, all PTX that the test loaded must assemble for sm_75 and sm_90, and every handle must be
// closed.
class HostEmulated : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static cuda_double::Ledger& ledger() { return cuda_double::ledger(); }
  // The launches of one run.
  static std::vector<cuda_double::LaunchRecord> launches_of(const runtime::Module& module,
                                                            const Tensors& inputs);

  // Small whole numbers, so that sums are exact in any order. A float is one over 8.
  Tensor random(DType type, const Shape& shape);

  std::mt19937 dice_;
};

// A test of these runs twice: as HostEmulated/, and as RealGpu/, which is skipped where there is none.
class OnGpu : public HostEmulated, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static bool is_emulated() { return GetParam(); }
};

#define RUN_EMULATED_AND_ON_A_REAL_GPU(suite)                           \
  INSTANTIATE_TEST_SUITE_P(HostEmulated, suite, testing::Values(true)); \
  INSTANTIATE_TEST_SUITE_P(RealGpu, suite, testing::Values(false))

// As --device cuda does, and through the file format.
runtime::Module compile_for_gpu(Graph graph);
Tensors run(const runtime::Module& module, const Tensors& inputs);
int64_t count_steps(const runtime::Module& module, runtime::Action action);

}  // namespace vtakit
