// Replaces bound loops by the indices of blocks and threads.
#include <algorithm>

#include "compiler/host/gpu/block.h"
#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/traverse.h"
#include "runtime/module/kernel_abi.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Body;
using kernel::Buffer;
using kernel::Expr;
using kernel::Loop;
using kernel::Stmt;

int axis_of(const Loop& loop) { return loop.thread_axis.back() - 'x'; }

// The loop, if `body` is one that is bound to an axis of `kind`, and nothing else.
Loop* only_loop(Body& body, std::string_view kind) {
  auto* loop = body.size() == 1 ? std::get_if<Loop>(&body.front()) : nullptr;
  return loop != nullptr && loop->thread_axis.starts_with(kind) ? loop : nullptr;
}

void take_locals(Loop& loop, std::vector<Buffer>& into) {
  for (const Buffer& local : std::exchange(loop.locals, {})) {
    if (!contains(into, local)) into.push_back(local);
  }
}

// Returns what one block does.
Body take_grid(Body body, Launch& launch) {
  launch.block_index = {kernel::variable("blockIdx.x", {0, 0}), kernel::variable("blockIdx.y", {0, 0}),
                        kernel::variable("blockIdx.z", {0, 0})};
  while (Loop* loop = only_loop(body, "blockIdx")) {
    const auto varies = [&](const Expr& index) { return uses(loop->extent, index); };
    require(!loop->extent->reads_memory && std::ranges::none_of(launch.block_index, varies),
            "the extent of '{}' varies, so it cannot be one of a grid's", loop->name);
    const int64_t limit = runtime::kMaxGrid[axis_of(*loop)];
    require(loop->extent->bounds.min <= limit, "'{}' has {} iterations, and {} counts only to {}", loop->name,
            loop->extent->bounds.min, loop->thread_axis, limit);
    launch.grid[axis_of(*loop)] = loop->extent;
    launch.block_index[axis_of(*loop)] = loop->var;
    take_locals(*loop, launch.shared);
    body = std::exchange(loop->body, {});
  }
  return body;
}

void size_block(const Body& body, Launch& launch) {
  visit(body, [&](const Stmt& stmt) {
    if (!is_bound(stmt)) return;
    const Loop& loop = std::get<Loop>(stmt);
    require(
        loop.thread_axis.starts_with("threadIdx"),
        "'{}' is bound to {}, so only other loops of the grid may stand between it and the launch's start",
        loop.name, loop.thread_axis);
    const int64_t limit = runtime::kMaxBlock[axis_of(loop)];
    require(loop.extent.is_constant() && loop.extent.as_int() <= limit,
            "'{}' is bound to {}, so it needs a constant extent of at most {}; split it first", loop.name,
            loop.thread_axis, limit);
    launch.block[axis_of(loop)] = std::max<int>(launch.block[axis_of(loop)], loop.extent.as_int());
  });
  const auto [x, y, z] = launch.block;
  require(int64_t{x} * y * z <= runtime::kMaxBlockThreads,
          "a block of {}x{}x{} threads is past CUDA's limit of {}", x, y, z, runtime::kMaxBlockThreads);
  for (const int axis : {0, 1, 2})
    launch.thread_index.push_back(
        kernel::variable(fmt::format("threadIdx.{}", "xyz"[axis]), {0, launch.block[axis] - 1}));
}

// Along an axis that none of its loops is bound to, only the first thread takes part.
Stmt make_phase(Body body, Launch& launch) {
  const kernel::Role role =
      only_loop(body, "threadIdx") != nullptr ? kernel::Role::kSpatial : kernel::Role::kSequential;
  kernel::Exprs extents{1, 1, 1};
  while (Loop* loop = only_loop(body, "threadIdx")) {
    extents[axis_of(*loop)] = loop->extent;
    take_locals(*loop, launch.thread.temporaries);
    substitute(loop->body, {{loop->var, launch.thread_index[axis_of(*loop)]}});
    body = std::exchange(loop->body, {});
  }
  visit(body, [&](Stmt& stmt) {
    auto* loop = std::get_if<Loop>(&stmt);
    if (loop == nullptr) return;
    require(!is_bound(stmt), "'{}' must be all that the thread's loop around it holds", loop->name);
    take_locals(*loop, launch.thread.temporaries);
    if (loop->mode != kernel::Mode::kUnrolled) loop->mode = kernel::Mode::kSerial;
  });
  Expr takes_part = true;
  for (const int axis : {0, 1, 2}) takes_part = takes_part && launch.thread_index[axis] < extents[axis];
  Loop phase = kernel::make_loop("phase", 1, role);
  phase.mode = kernel::Mode::kBound;
  phase.body.emplace_back(kernel::If{takes_part, std::move(body)});
  return phase;
}

void divide_into_phases(Body& body, Launch& launch) {
  for (Stmt& stmt : body) {
    if (is_bound(stmt) || !holds_bound_loop(stmt)) {
      stmt = make_phase({stmt}, launch);
      continue;
    }
    auto* loop = std::get_if<Loop>(&stmt);
    const auto* branch = std::get_if<kernel::If>(&stmt);
    require((loop != nullptr && !loop->extent->reads_memory) ||
                (branch != nullptr && !branch->condition->reads_memory),
            "a loop or a branch that depends on data holds a loop that is bound to threads");
    if (loop != nullptr) {
      take_locals(*loop, launch.shared);
      if (loop->mode != kernel::Mode::kUnrolled) loop->mode = kernel::Mode::kSerial;
    }
    for (Body* inner : bodies_of(stmt)) divide_into_phases(*inner, launch);
  }
}

}  // namespace

bool is_bound(const Stmt& stmt) {
  const auto* loop = std::get_if<Loop>(&stmt);
  return loop != nullptr && loop->mode == kernel::Mode::kBound;
}

bool holds_bound_loop(const Stmt& stmt) {
  return std::ranges::any_of(bodies_of(stmt), [](const Body* body) {
    return std::ranges::any_of(*body,
                               [](const Stmt& inner) { return is_bound(inner) || holds_bound_loop(inner); });
  });
}

std::vector<Buffer> buffers_in(const Body& body) {
  std::vector<Buffer> buffers;
  const auto note = [&](const Buffer& buffer) {
    if (!contains(buffers, buffer)) buffers.push_back(buffer);
  };
  visit_exprs(body, [&](const Expr& expr) {
    if (!expr->reads_memory) return;
    for (const Expr& load : loads_in(expr)) note(load->buffer);
  });
  for (const kernel::Store* store : stores_in(body)) note(store->buffer);
  return buffers;
}

Launch make_phases(Body body) {
  Launch launch;
  body = take_grid(std::move(body), launch);
  size_block(body, launch);
  if (std::ranges::none_of(body, [](const Stmt& stmt) { return is_bound(stmt) || holds_bound_loop(stmt); }))
    body = {make_phase(std::move(body), launch)};
  else
    divide_into_phases(body, launch);
  simplify(body);
  launch.thread.body = std::move(body);
  return launch;
}

}  // namespace vtakit::codegen::gpu
