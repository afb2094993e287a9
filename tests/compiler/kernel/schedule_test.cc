#include "compiler/host/schedule/schedule.h"

#include <random>
#include <set>

#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/kernel/lowering.h"
#include "compiler/host/kernel/traverse.h"
#include "support/files.h"
#include "tests/testing/fixtures.h"

namespace vtakit::kernel {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr int kRows = 6;
constexpr int kColumns = 10;
constexpr int kTaps = 3;

// y[r, c] = max(0, sum over k of 2 * x[r, c + k - 1] * w[k]), with zeros beyond the edges.
Kernel filter() {
  Builder b("filter");
  const Buffer x = b.input("x", DType::kInt32, {kRows, kColumns});
  const Buffer w = b.input("w", DType::kInt32, {kTaps});
  const Buffer padded = b.compute("padded", {kRows, kColumns + 2}, [&](Index i) {
    return select(i[1] >= 1 && i[1] <= kColumns, 2 * x(i[0], i[1] - 1), 0);
  });
  b.define(b.output("y", DType::kInt32, x.dims()), [&](Index i) {
    return max(0, b.sum({kTaps}, [&](Index k) { return padded(i[0], i[1] + k[0]) * w(k); }));
  });
  return b.finish();
}

bool computes_the_filter(const Kernel& kernel) {
  std::vector<int32_t> x(kRows * kColumns);
  for (size_t i = 0; i < x.size(); ++i) x[i] = i * 37 % 23 - 9;
  const std::vector<int32_t> w = {3, -1, 5};
  const Tensor y =
      interpret(kernel, std::vector{Tensor::of({kRows, kColumns}, x), Tensor::of({kTaps}, w)}).front();
  for (int i = 0; i < kRows * kColumns; ++i) {
    const int left = i % kColumns > 0 ? x[i - 1] : 0;
    const int right = i % kColumns + 1 < kColumns ? x[i + 1] : 0;
    if (y.as_int(i) != std::max(0, 2 * (left * w[0] + x[i] * w[1] + right * w[2]))) return false;
  }
  return true;
}

Step random_step(const Kernel& kernel, std::mt19937& random) {
  std::vector<std::string> loops;
  std::vector<std::string> stages;
  visit(kernel.body, [&](const Stmt& stmt) {
    if (const auto* loop = std::get_if<Loop>(&stmt)) loops.push_back(loop->name);
    if (const auto* store = std::get_if<Store>(&stmt)) stages.push_back(store->stage);
  });
  const size_t at = random() % loops.size();
  const std::string& loop = loops[at];
  const std::string& next = loops[(at + 1) % loops.size()];
  const std::string& stage = stages[random() % stages.size()];
  const Trace steps = {
      {"split", {loop}, {2 + static_cast<int>(random() % 3), static_cast<int>(random() % 2)}},
      {"split_padded", {loop}, {2}},
      {"as_product", {stage}, {4, 4, 2}},
      {"fuse", {loop, next}},
      {"reorder", {next, loop}},
      {"reorder", {loops[(at + 2) % loops.size()], loop}},
      {"unroll", {loop}},
      {"vectorize", {loop}},
      {"parallel", {loop}},
      {"bind", {loop, "blockIdx.x"}},
      {"compute_inline", {stage}},
      {"compute_at", {stage, loop}},
      {"compute_at", {stage, next}},
      {"cache_read", {stage, random() % 2 == 0 ? "padded" : "x"}},
      {"cache_write", {stage}},
      {"reorder_axes", {stage}, {1, 0}},
      {"decompose_reduction", {stage, loop}},
      {"rfactor", {loop}}};
  return steps[random() % steps.size()];
}

TEST(Schedule, WhateverTheChecksAllowKeepsTheResult) {
  std::mt19937 random(1);
  std::set<std::string> taken;
  for (int trial = 0; trial < 200; ++trial) {
    Schedule schedule(filter());
    for (int attempt = 0; attempt < 30; ++attempt) {
      const Step step = random_step(schedule.kernel(), random);
      if (error_of([&] { schedule.replay({step}); }) == "no error") taken.insert(step.function);
    }
    std::string steps;
    for (const Step& step : schedule.trace()) steps += to_string(step) + "\n";
    bool right = false;
    const std::string error = error_of([&] {
      right = computes_the_filter(schedule.kernel()) && computes_the_filter(lower(schedule.kernel()));
    });
    ASSERT_TRUE(right) << error << "\n" << steps << to_string(schedule.kernel());
  }
  EXPECT_EQ(taken.size(), 16);
}

TEST(Schedule, ComputeAtShrinksAStageToWhatIsRead) {
  Schedule schedule(filter());
  const auto [tiles, columns] = schedule.split("y.i1", 5);
  schedule.compute_at("y_sum", tiles);
  schedule.compute_at("padded", tiles);
  EXPECT_THAT(to_string(schedule.kernel()), AllOf(HasSubstr("      local y_sum: int32[1, 5]"),
                                                  HasSubstr("      local padded: int32[1, 7]")));
  EXPECT_TRUE(computes_the_filter(schedule.kernel()));
}

TEST(Schedule, HardChecksApplyWithChecksOff) {
  Schedule schedule(filter());
  schedule.enable_check = false;
  const std::string before = to_string(schedule.kernel());
  EXPECT_THAT(error_of([&] { schedule.split("y.j1", 2); }),
              HasSubstr("has no loop 'y.j1'; the nearest is 'y.i1'"));
  EXPECT_THAT(error_of([&] { schedule.split("y.i1", 0); }), HasSubstr("the factor must be from 1"));
  EXPECT_THAT(error_of([&] { schedule.fuse("y.i1", "y.i0"); }),
              HasSubstr("must hold loop 'y.i0' and nothing else"));
  EXPECT_THAT(error_of([&] { schedule.reorder({"y.i0", "padded.i1"}); }), HasSubstr("are not in one nest"));
  EXPECT_THAT(error_of([&] { schedule.compute_inline("y_sum"); }), HasSubstr("is a reduction"));
  EXPECT_THAT(error_of([&] { schedule.compute_inline("y"); }), HasSubstr("'y' is an output"));
  EXPECT_THAT(error_of([&] { schedule.compute_at("padded", "y.i0"); }),
              HasSubstr("every reader of 'padded' must be inside"));
  EXPECT_THAT(error_of([&] { schedule.bind("y.i0", "warp"); }), HasSubstr("'warp' is not one of blockIdx.x"));
  EXPECT_THAT(error_of([&] { schedule.rfactor("y.i0"); }), HasSubstr("is not a reduction"));
  EXPECT_EQ(to_string(schedule.kernel()), before);
  EXPECT_TRUE(schedule.trace().empty());
}

// `step` is refused for `reason`, and taken by a copy of a schedule whose checks are off.
void expect_soft(const Schedule& start, const Step& step, const std::string& reason) {
  Schedule checked = start;
  EXPECT_THAT(error_of([&] { checked.replay({step}); }),
              AllOf(HasSubstr(reason), HasSubstr("enable_check = false")));
  checked.enable_check = false;
  Schedule copy = checked;
  EXPECT_EQ(error_of([&] { copy.replay({step}); }), "no error");
}

TEST(Schedule, SoftChecksCanBeSwitchedOff) {
  expect_soft(Schedule(filter()), {"parallel", {"y_sum.k0"}}, "is a reduction");

  Schedule split(filter());
  const std::string inner = split.split("y_sum.k0", 2).second;
  expect_soft(split, {"decompose_reduction", {"y_sum", inner}}, "is inside reduction loop");

  Builder b("running");
  const Buffer y = b.output("y", DType::kInt32, {4});
  b.define(y, [](Index i) { return i[0]; });
  const Buffer old = b.compute("old", {4}, y);
  b.for_range(1, 4, [&](const Expr& i) { b.store(y, {i}, y(i - 1) + old(i)); });
  const Schedule running(b.finish());
  expect_soft(running, {"vectorize", {"step"}}, "not plainly a reduction");
  expect_soft(running, {"compute_at", {"old", "step"}}, "the dataflow is not compact");
}

TEST(Trace, ASavedTraceRebuildsTheSchedule) {
  Schedule schedule(filter());
  const auto [tiles, lanes] = schedule.split("y.i1", 4, Tail::kOverlap);
  schedule.compute_at("y_sum", tiles);
  schedule.vectorize(lanes);
  schedule.decompose_reduction("y_sum", "y_sum.i1");
  const ScratchDir dir;
  save_trace(dir / "filter.json", schedule.trace());

  Schedule again(filter());
  again.replay(load_trace(dir / "filter.json"));
  EXPECT_EQ(to_string(again.kernel()), to_string(schedule.kernel()));
  EXPECT_TRUE(computes_the_filter(again.kernel()));
}

TEST(Trace, ReadsVersion1AndNamesWhatIsWrongWithOthers) {
  const ScratchDir dir;
  Schedule schedule(filter());
  const auto replay = [&](const std::string& version, const std::string& steps) {
    write_file(dir / "trace.json",
               R"({"format": "vtakit-schedule", "version": )" + version + R"(, "steps": [)" + steps + "]}");
    return error_of([&] { schedule.replay(load_trace(dir / "trace.json")); });
  };
  EXPECT_THAT(replay("2", ""), HasSubstr("has version 2"));
  EXPECT_THAT(replay("1", "[3]"), HasSubstr("is not a list that starts with a name"));
  EXPECT_THAT(replay("1", R"(["split", "y.i1"])"), HasSubstr("not the arguments that split takes"));
  EXPECT_THAT(replay("1", R"(["unroll", "y.i0"], ["melt"])"),
              HasSubstr("melt(): a schedule has no such step"));
  EXPECT_THAT(to_string(schedule.kernel()), Not(HasSubstr("unrolled")));
  EXPECT_EQ(replay("1", R"(["split", "y.i1", 4, 1], ["vectorize", "y.i1.i"])"), "no error");
  EXPECT_THAT(to_string(schedule.kernel()), HasSubstr("vectorized for y.i1.i < 4"));
}

}  // namespace
}  // namespace vtakit::kernel
