#include "compiler/host/gpu/plan.h"

#include <algorithm>

#include "compiler/host/gpu/block.h"
#include "compiler/host/gpu/functions.h"
#include "compiler/host/kernel/lowering.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"
#include "runtime/module/kernel_abi.h"
#include "support/integers.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Body;
using kernel::Buffer;
using kernel::Expr;
using kernel::Exprs;
using kernel::Kernel;
using kernel::Loop;
using kernel::Stmt;

// The driver sets a thread's local memory aside for every thread that the GPU could hold.
constexpr int64_t kMaxLocalBytes = 1024;

template <typename Kind>
bool holds(const Body& body) {
  bool found = false;
  visit(body, [&](const Stmt& stmt) { found |= std::holds_alternative<Kind>(stmt); });
  return found;
}

void check_limits(const Launch& launch) {
  int64_t shared_bytes = 0;
  for (const Buffer& buffer : launch.shared) {
    const std::optional<int64_t> count = static_count(buffer);
    require(count.has_value(), "'{}' lies in shared memory, so it needs a constant size", buffer.name());
    shared_bytes += round_up(*count * size_of(buffer.dtype()), kSharedAlignmentBytes);
  }
  require(shared_bytes <= runtime::kMaxSharedBytes,
          "a block needs {} bytes of shared memory, past CUDA's limit of {}", shared_bytes,
          runtime::kMaxSharedBytes);
  const Kernel& thread = launch.thread;
  const size_t arguments = thread.sizes.size() + thread.inputs.size() + thread.outputs.size();
  require(arguments <= runtime::kMaxGpuArguments,
          "a launch would have {} arguments, and CUDA's 4 KiB hold {}", arguments, runtime::kMaxGpuArguments);
  require(!holds<kernel::Check>(thread.body) || !holds<kernel::Barrier>(thread.body),
          "a thread that failed a check would leave the others at a barrier; check in a nest of its own");
}

class Planner {
 public:
  explicit Planner(Kernel kernel) : plan_{std::move(kernel)}, variables_(plan_.host.sizes) {}

  Plan run() && {
    separate_initial_values(plan_.host.body);
    divide(plan_.host.body);
    return std::move(plan_);
  }

 private:
  // What touches elements outside all bound loops becomes a launch of one thread.
  void divide(Body& body) {
    Body host;
    Body lone;
    const auto launch_lone = [&] {
      if (!lone.empty()) host.push_back(launch(std::exchange(lone, {})));
    };
    for (Stmt& stmt : body) {
      if (!is_bound(stmt) && !holds_bound_loop(stmt) && !buffers_in({stmt}).empty()) {
        lone.push_back(std::move(stmt));
        continue;
      }
      launch_lone();
      host.push_back(is_bound(stmt) ? launch({std::move(stmt)}) : keep_on_host(std::move(stmt)));
    }
    launch_lone();
    body = std::move(host);
  }

  Stmt keep_on_host(Stmt stmt) {
    auto* loop = std::get_if<Loop>(&stmt);
    const auto* branch = std::get_if<kernel::If>(&stmt);
    require(!holds_bound_loop(stmt) || (loop != nullptr && !loop->extent->reads_memory) ||
                (branch != nullptr && !branch->condition->reads_memory),
            "a loop or a branch that depends on data holds a bound loop");
    if (loop != nullptr) {
      loop->mode = kernel::Mode::kSerial;
      variables_.push_back(loop->var);
    }
    for (Body* inner : bodies_of(stmt)) divide(*inner);
    if (loop != nullptr) variables_.pop_back();
    return stmt;
  }

  Stmt launch(Body body) {
    Launch made = make_phases(std::move(body));
    privatise_shared_buffers(made);
    insert_barriers(made);
    move_large_locals_out(made);
    made.thread = lower(std::move(made.thread));
    expand_functions(made.thread.body);
    made.thread.name = fmt::format("launch {}", plan_.launches.size());
    declare_parameters(made);
    check_limits(made);
    Loop stand_in = kernel::make_loop(made.thread.name, 1, kernel::Role::kSpatial);
    stand_in.mode = kernel::Mode::kBound;
    plan_.launches.push_back(std::move(made));
    return stand_in;
  }

  // Each becomes a temporary of the whole kernel, with a last axis for all the threads of the grid.
  void move_large_locals_out(Launch& launch) {
    Exprs counts = launch.grid;
    Exprs indices = launch.block_index;
    for (const int axis : {2, 1, 0}) {
      counts.emplace_back(launch.block[axis]);
      indices.push_back(launch.thread_index[axis]);
    }
    const auto extended = [](Exprs list, const Expr& last) {
      list.push_back(last);
      return list;
    };
    for (const Buffer& local : std::exchange(launch.thread.temporaries, {})) {
      if (static_count(local).value_or(INT32_MAX) * size_of(local.dtype()) <= kMaxLocalBytes) {
        launch.thread.temporaries.push_back(local);
        continue;
      }
      const Buffer& all = plan_.host.temporaries.emplace_back(local.name(), local.dtype(),
                                                              extended(local.dims(), product(counts)));
      for (const Expr& variable : std::span(variables_).subspan(plan_.host.sizes.size())) {
        require(!uses(all.dims().back(), variable),
                "'{}' is too large for threads whose number varies with '{}'", local.name(), variable->name);
      }
      redirect(launch.thread.body, local, all,
               [&](const Exprs& index) { return extended(index, ravel(indices, counts)); });
    }
  }

  void declare_parameters(Launch& launch) const {
    Kernel& thread = launch.thread;
    Exprs exprs;
    visit_exprs(thread.body, [&](const Expr& expr) { exprs.push_back(expr); });
    for (const Buffer& buffer : buffers_in(thread.body)) {
      exprs.insert(exprs.end(), buffer.dims().begin(), buffer.dims().end());
      if (!contains(thread.temporaries, buffer) && !contains(launch.shared, buffer))
        (writes(thread.body, buffer) ? thread.outputs : thread.inputs).push_back(buffer);
    }
    std::ranges::copy_if(variables_, std::back_inserter(thread.sizes), [&](const Expr& variable) {
      return std::ranges::any_of(exprs, [&](const Expr& expr) { return uses(expr, variable); });
    });
  }

  Plan plan_;
  Exprs variables_;  // That the host has: the sizes, then those of its open loops.
};

}  // namespace

Plan plan_launches(Kernel kernel) { return Planner(std::move(kernel)).run(); }

// The bounds of its variables shape a thread's code, so they are part of the text.
std::string to_anonymous_string(const Launch& launch) {
  Kernel thread = launch.thread;
  for (const Exprs* indices : {&launch.block_index, &launch.thread_index})
    thread.sizes.insert(thread.sizes.end(), indices->begin(), indices->end());
  thread.temporaries.insert(thread.temporaries.begin(), launch.shared.begin(), launch.shared.end());
  std::string text = fmt::format("the first {} locals are shared; sizes reach", launch.shared.size());
  for (const Expr& size : thread.sizes) text += fmt::format(" {}", size->bounds.max);
  return text + "\n" + to_anonymous_string(thread);
}

}  // namespace vtakit::codegen::gpu
