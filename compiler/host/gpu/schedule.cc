#include "compiler/host/gpu/schedule.h"

#include <algorithm>
#include <ranges>

#include "compiler/host/cpu/rules.h"
#include "compiler/host/gpu/block.h"
#include "compiler/host/gpu/functions.h"
#include "compiler/host/gpu/rules.h"
#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Body;
using kernel::Definition;
using kernel::Expr;
using kernel::Loop;
using kernel::Op;
using kernel::Role;
using kernel::Schedule;
using kernel::Stmt;

// Each step copies the kernel, so the rules that join stages take time in the square of their number.
constexpr size_t kMaxJoinedStages = 128;
// Steps that less than a warp may take one after another. A CPU takes them many times as fast.
constexpr double kMaxNarrowSteps = 1024;

// The serial, spatial loops with which a statement starts, each holding nothing but the next.
std::vector<Loop> independent_loops(const Stmt& stmt) {
  std::vector<Loop> loops;
  const auto* loop = std::get_if<Loop>(&stmt);
  while (loop != nullptr && loop->role == Role::kSpatial && loop->mode == kernel::Mode::kSerial) {
    const auto varies = [&](const Loop& outer) { return uses(loop->extent, outer.var); };
    if (loop->extent->reads_memory || std::ranges::any_of(loops, varies)) break;
    loops.push_back(header_of(*loop));
    loop = loop->body.size() == 1 && loop->locals.empty() ? std::get_if<Loop>(&loop->body.front()) : nullptr;
  }
  return loops;
}

// How many iterations of sequences and while loops follow one another. One of unknown length counts as
// middling.
double sequential_steps(const Stmt& stmt) {
  double steps = 0;
  for (const Body* body : bodies_of(stmt)) {
    for (const Stmt& inner : *body) steps += sequential_steps(inner);
  }
  const auto* loop = std::get_if<Loop>(&stmt);
  if (loop != nullptr && loop->role == Role::kSequential) return std::max(steps, 1.0) * typical(loop->extent);
  return std::holds_alternative<kernel::While>(stmt) ? std::max(steps, 2.0) : steps;
}

bool is_too_sequential(const Stmt& stmt) {
  if (is_host_loop(stmt)) return std::ranges::any_of(std::get<Loop>(stmt).body, is_too_sequential);
  const int64_t threads = typical_iterations(independent_loops(stmt));
  return threads > 0 && threads < kWarp && sequential_steps(stmt) > (threads == 1 ? 1 : kMaxNarrowSteps);
}

// Padding and widening cost less where the elements are read than a launch and a pass through memory do.
bool only_moves_elements(const Expr& value) {
  bool moves = true;
  visit(value, [&](const Expr& node) {
    const bool computes = node->op > Op::kSelect && kernel::is_real(node->operands[0].dtype());
    const bool is_indirect =
        node->op == Op::kLoad &&
        std::ranges::any_of(node->operands, [](const Expr& index) { return index->reads_memory; });
    moves &= !computes && !is_indirect;
  });
  return moves;
}

void inline_moves(Schedule& schedule) {
  const std::vector<Definition> stages = free_stages(schedule.kernel());
  for (const Definition& stage : std::views::reverse(stages)) {
    const auto is_read = [&](const Definition& other) {
      return !other.reductions.empty() && reads(stage.store.value, other.store.buffer);
    };
    if (contains(schedule.kernel().temporaries, stage.store.buffer) &&
        only_moves_elements(stage.store.value) && std::ranges::none_of(stages, is_read) &&
        readers_of(schedule.kernel(), stage.store.buffer).size() == 1)
      attempt(schedule, [&](Schedule& trial) { trial.compute_inline(stage.store.stage); });
  }
}

// Products go first, since they take in the stages that follow them. Returns how the heaviest work is done.
std::string schedule_reductions(Schedule& schedule) {
  std::string strategy;
  int64_t heaviest = -1;
  for (const Definition& stage : free_stages(schedule.kernel())) {
    if (stage.reductions.empty()) continue;
    const std::string description = schedule_product(schedule, stage.store.stage);
    const int64_t work = Nest{stage.axes, stage.reductions}.iterations();
    if (description.empty()) divide_long_reduction(schedule, stage.store.stage);
    if (!description.empty() && work > heaviest) std::tie(strategy, heaviest) = std::pair(description, work);
  }
  // From the last, since a stage takes in those before it.
  const std::vector<Definition> stages = free_stages(schedule.kernel());
  if (std::ranges::all_of(stages, [](const Definition& stage) { return stage.reductions.empty(); }))
    return strategy;
  for (const Definition& stage : std::views::reverse(stages)) {
    if (!free_stage(schedule.kernel(), stage.store.stage)) continue;
    const std::string description = schedule_rows(schedule, stage.store.stage);
    if (heaviest < 0 && !description.empty()) strategy = description;
  }
  return strategy;
}

// The default. Each nest is scheduled as a kernel of its own, which keeps the time linear in their number.
void give_each_iteration_a_thread(Body& body) {
  for (Stmt& stmt : body) {
    if (is_host_loop(stmt)) give_each_iteration_a_thread(std::get<Loop>(stmt).body);
    const std::vector<Loop> loops = independent_loops(stmt);
    // The host checks sizes itself.
    if (loops.empty() || buffers_in({stmt}).empty()) continue;
    Schedule schedule({.body = {std::move(stmt)}});
    spread_over_grid(schedule, fuse_all(schedule, names_of(loops)));
    stmt = schedule.kernel().body.front();
  }
}

}  // namespace

std::string why_not_on_gpu(const kernel::Kernel& kernel) {
  if (const std::string missing = missing_function(kernel.body); !missing.empty())
    return "the GPU back end has no " + missing;
  return std::ranges::any_of(kernel.body, is_too_sequential)
             ? "its steps follow one another, which leaves a GPU idle"
             : "";
}

std::string schedule_for_gpu(Call& call, const std::vector<Value>& values) {
  Call scheduled = call;
  embed_scalars(scheduled, values);
  simplify(scheduled.kernel.body);
  if (stores_in(scheduled.kernel.body).size() <= kMaxJoinedStages) {
    Schedule schedule(std::move(scheduled.kernel));
    inline_stages(schedule, {});
    inline_moves(schedule);
    scheduled.strategy = schedule_reductions(schedule);
    scheduled.kernel = schedule.kernel();
  }
  give_each_iteration_a_thread(scheduled.kernel.body);
  if (scheduled.strategy.empty()) scheduled.strategy = "a thread for each element";
  try {
    plan_launches(scheduled.kernel);  // It checks users' own schedules too, so it tells a limit by failing.
  } catch (const Error& limit) {
    return limit.what();
  }
  call = std::move(scheduled);
  return "";
}

}  // namespace vtakit::codegen::gpu
