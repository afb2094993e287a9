#include "compiler/host/kernel/lowering.h"

#include <algorithm>
#include <iterator>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::kernel {
namespace {

bool holds(const Body& body, const Store& store) { return std::ranges::count(stores_in(body), &store) > 0; }

void append(Body& body, Body more) { std::ranges::move(more, std::back_inserter(body)); }

Body initialisation_in(const Body& body, const Store& store, Exprs reduced);

Body initialisation_in(const Loop& loop, const Store& store, Exprs reduced) {
  if (loop.role == Role::kSpatial)
    return nest({header_of(loop)}, initialisation_in(loop.body, store, reduced));
  reduced.push_back(loop.var);
  return initialisation_in(loop.body, store, reduced);
}

// `reduced` holds the variables of the loops that have been left out.
Body initialisation_in(const Body& body, const Store& store, Exprs reduced) {
  for (const Stmt& stmt : body) {
    if (const auto* loop = std::get_if<Loop>(&stmt); loop != nullptr && holds(loop->body, store)) {
      return initialisation_in(*loop, store, reduced);
    }
    if (const auto* guard = std::get_if<If>(&stmt); guard != nullptr && holds(guard->body, store)) {
      Body inner = initialisation_in(guard->body, store, reduced);
      if (std::ranges::any_of(reduced, [&](const Expr& var) { return uses(guard->condition, var); }))
        return inner;
      return {If{guard->condition, std::move(inner)}};
    }
  }
  return {Store{store.stage + "_init", store.buffer, store.index, store.initial}};
}

// The reductions under `loop` whose buffers outlive its iterations.
std::vector<Store*> reductions_across(Loop& loop) {
  const std::vector<Buffer> locals = locals_in(loop.body, loop.locals);
  std::vector<Store*> found;
  visit(loop.body, [&](Stmt& stmt) {
    auto* store = std::get_if<Store>(&stmt);
    if (store != nullptr && store->initial.defined() && !contains(locals, store->buffer)) {
      found.push_back(store);
    }
  });
  return found;
}

// Each unrolled loop is short, but a nest of them multiplies.
void check_unrolling(const Body& body, int64_t copies) {
  constexpr int64_t kMaxCopies = 1 << 14;
  require(copies <= kMaxCopies, "its unrolled loops make {} copies of a statement, past the limit of {}",
          copies, kMaxCopies);
  for (const Stmt& stmt : body) {
    const auto* loop = std::get_if<Loop>(&stmt);
    const int64_t each = loop != nullptr && loop->mode == Mode::kUnrolled ? loop->extent.as_int() : 1;
    for (const Body* inner : bodies_of(stmt)) check_unrolling(*inner, copies * std::max<int64_t>(each, 1));
  }
}

Body expand(Body body, std::vector<Buffer>& locals);

Body expand_loop(Loop loop, std::vector<Buffer>& locals) {
  if (loop.extent->bounds.max <= 0) return {};
  if (loop.extent.is(1) || loop.mode == Mode::kUnrolled) {
    // The copies run one after another, so they can share one set of locals.
    for (const Buffer& local : loop.locals) {
      if (!contains(locals, local)) locals.push_back(local);
    }
    Body copies;
    for (int64_t step = 0; step < loop.extent.as_int(); ++step) {
      Body copy = loop.body;
      substitute(copy, {{loop.var, step}});
      append(copies, expand(std::move(copy), locals));
    }
    return copies;
  }
  loop.body = expand(std::move(loop.body), loop.locals);
  if (loop.body.empty()) return {};
  auto* guard = loop.body.size() == 1 ? std::get_if<If>(&loop.body.front()) : nullptr;
  if (guard == nullptr || !guard->otherwise.empty() || guard->condition->reads_memory ||
      uses(guard->condition, loop.var)) {
    return {std::move(loop)};
  }
  If outside = std::move(*guard);
  loop.body = std::exchange(outside.body, {});
  outside.body.emplace_back(std::move(loop));
  return {std::move(outside)};
}

// `locals` belong to the nearest loop around `body` that stays.
Body expand(Body body, std::vector<Buffer>& locals) {
  Body result;
  for (Stmt& stmt : body) {
    if (auto* loop = std::get_if<Loop>(&stmt)) {
      append(result, expand_loop(std::move(*loop), locals));
    } else if (auto* branch = std::get_if<If>(&stmt); branch != nullptr && branch->condition.is_constant()) {
      append(result, expand(std::move(branch->condition.is(1) ? branch->body : branch->otherwise), locals));
    } else if (const auto* check = std::get_if<Check>(&stmt); check == nullptr || !check->condition.is(1)) {
      for (Body* inner : bodies_of(stmt)) *inner = expand(std::move(*inner), locals);
      result.push_back(std::move(stmt));
    }
  }
  return result;
}

}  // namespace

Body initialisation_of(const Loop& loop, const Store& store) { return initialisation_in(loop, store, {}); }

void separate_initial_values(Body& body) {
  Body result;
  for (Stmt& stmt : body) {
    if (auto* loop = std::get_if<Loop>(&stmt); loop != nullptr && loop->role == Role::kReduction) {
      for (Store* store : reductions_across(*loop)) {
        append(result, initialisation_of(*loop, *store));
        store->initial = {};
      }
    }
    for (Body* inner : bodies_of(stmt)) separate_initial_values(*inner);
    result.push_back(std::move(stmt));
  }
  body = std::move(result);
}

Kernel lower(Kernel kernel) {
  check_unrolling(kernel.body, 1);
  separate_initial_values(kernel.body);
  simplify(kernel.body);
  kernel.body = expand(std::move(kernel.body), kernel.temporaries);
  simplify(kernel.body);
  return kernel;
}

}  // namespace vtakit::kernel
