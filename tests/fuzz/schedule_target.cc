// Schedules: the accelerator's, applied to a small model, and a kernel's traces, replayed on a small kernel.
#include "compiler/frontend/read_model.h"
#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/lowering.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/schedule.h"
#include "compiler/passes/passes.h"
#include "compiler/vta/partition/placement.h"
#include "support/formats/json_input.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/mutate.h"
#include "tests/testing/fixtures.h"

namespace vtakit::fuzz {
namespace {

std::filesystem::path stored_file(const char* name) { return source_dir() / "tests/compatibility/v1" / name; }

void apply_schedules(const Json& schedules) {
  static const Config config = load_config(stored_file("config.json"));
  static const Graph model = [] {
    Graph graph = read_model(stored_file("model.onnx")).import();
    simplify(graph);
    return graph;
  }();
  placement::place(model, config, {.schedules = &schedules});
}

// A product of matrices between two element-wise stages.
kernel::Kernel kernel_to_schedule() {
  using kernel::Index;
  kernel::Builder b("product");
  const kernel::Buffer x = b.input("x", DType::kFloat32, {6, 5});
  const kernel::Buffer w = b.input("w", DType::kFloat32, {5, 8});
  const kernel::Buffer twice = b.compute("twice", x.dims(), [&](Index i) { return x(i) + x(i); });
  b.define(b.output("y", DType::kFloat32, {6, 8}), [&](Index i) {
    return w(0, i[1]) + b.sum({5}, [&](Index k) { return twice(i[0], k[0]) * w(k[0], i[1]); });
  });
  return b.finish();
}

void read_schedule_input(const std::string& input) {
  const std::filesystem::path path = write_folder({{"schedule.json", input}}) / "schedule.json";
  if (input.find("\"steps\"") == std::string::npos) return visit_json_file(path, apply_schedules);
  kernel::Schedule schedule(kernel_to_schedule());
  schedule.replay(kernel::load_trace(path));
  kernel::lower(schedule.kernel());
}

// Tries each kind of step on the loops and stages that the steps before it left.
kernel::Trace random_trace(Dice& dice) {
  kernel::Schedule schedule(kernel_to_schedule());
  for (int attempt = 0; attempt < 12; ++attempt) {
    Texts loops;
    Texts stages;
    kernel::visit(schedule.kernel().body, [&](const kernel::Stmt& stmt) {
      if (const auto* loop = std::get_if<kernel::Loop>(&stmt)) loops.push_back(loop->name);
      if (const auto* store = std::get_if<kernel::Store>(&stmt)) stages.push_back(store->stage);
    });
    const int64_t at = dice.below(std::ssize(loops) - 1);
    const std::string& loop = loops[at];
    const std::string& stage = stages[dice.below(std::ssize(stages))];
    const auto step =
        dice.pick<kernel::Step>({{"split", {loop}, {2, dice.below(2)}},
                                 {"split_padded", {loop}, {2}},
                                 {"as_product", {stage}, {2, 4, 2}},
                                 {"fuse", {loop, loops[at + 1]}},
                                 {"reorder", {loops[at + 1], loop}},
                                 {dice.pick({"unroll", "vectorize", "parallel"}), {loop}},
                                 {"rfactor", {loop}},
                                 {"bind", {loop, "threadIdx.x"}},
                                 {dice.pick({"compute_inline", "cache_write"}), {stage}},
                                 {dice.pick({"compute_at", "decompose_reduction"}), {stage, loop}},
                                 {"cache_read", {stage, "w"}},
                                 {"reorder_axes", {stage}, {1, 0}}});
    error_of([&] { schedule.replay({step}); });
  }
  return schedule.trace();
}

std::vector<std::string> schedule_seeds() {
  std::vector<std::string> seeds{read_input(stored_file("schedules.json")),
                                 R"({"version": 1, "layers": {"stem": {"strategy": "conv2d"}}})"};
  Dice dice(1);
  while (seeds.size() < 32) {
    kernel::save_trace(scratch_path("trace.json"), random_trace(dice));
    seeds.push_back(read_input(scratch_path("trace.json")));
  }
  return seeds;
}

}  // namespace

const Target kSchedule{"schedule", read_schedule_input, schedule_seeds, mutate_text};

}  // namespace vtakit::fuzz
