// The steps that reshape loops, or say how they run.
#include <algorithm>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"
#include "compiler/host/schedule/steps.h"
#include "support/text.h"

namespace vtakit::kernel {
namespace {

constexpr int64_t kMaxUnrolled = 1024;
constexpr int64_t kMaxLanes = 256;

void require_serial(const Loop& loop) {
  require(loop.mode == Mode::kSerial, "loop '{}' is already unrolled, vectorized, parallel or bound",
          loop.name);
}

// The stores under `loop` whose effect outlives an iteration.
std::vector<const Store*> lasting_stores(const Loop& loop) {
  const std::vector<Buffer> locals = locals_in(loop.body, loop.locals);
  std::vector<const Store*> stores = stores_in(loop.body);
  std::erase_if(stores, [&](const Store* store) { return contains(locals, store->buffer); });
  return stores;
}

std::string why_ordered(const Loop& loop) {
  if (loop.role == Role::kReduction)
    return fmt::format("loop '{}' is a reduction, whose iterations update the same elements", loop.name);
  std::vector<std::string> stages;
  for (const Store* store : lasting_stores(loop)) stages.push_back(store->stage);
  return fmt::format(
      "loop '{}' is not plainly a reduction: each iteration may depend on what those before it stored ({})",
      loop.name, join(stages, ", "));
}

Loop* only_loop_in(Loop& loop) {
  return loop.body.size() == 1 && loop.locals.empty() ? std::get_if<Loop>(&loop.body.front()) : nullptr;
}

void check_vectorizable(const Site& site) {
  const Loop& loop = site.loop();
  require(loop.extent.is_constant() && loop.extent.as_int() <= kMaxLanes,
          "loop '{}' needs a constant extent of at most {}; split it first", loop.name, kMaxLanes);
  const auto check_loop = [&](const Loop& other) {
    require(other.mode != Mode::kVectorized, "loop '{}' in the same nest is already vectorized", other.name);
  };
  for (const Loop* outer : site.around) check_loop(*outer);
  require(loop.locals.empty(), "the lanes of '{}' cannot each have a local buffer", loop.name);
  visit(loop.body, [&](const Stmt& stmt) {
    require(!std::holds_alternative<While>(stmt), "the lanes of '{}' cannot each run a while loop",
            loop.name);
    const auto* inner = std::get_if<Loop>(&stmt);
    if (inner == nullptr) return;
    check_loop(*inner);
    require(inner->locals.empty(), "the lanes of '{}' cannot each have a local buffer", loop.name);
    require(!uses(inner->extent, loop.var), "the extent of '{}' differs between the lanes of '{}'",
            inner->name, loop.name);
  });
}

void check_thread_axis(const Site& site, const std::string& axis) {
  const std::vector<std::string> axes = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                         "threadIdx.x", "threadIdx.y", "threadIdx.z"};
  require(std::ranges::count(axes, axis) > 0, "'{}' is not one of {}", axis, join(axes, ", "));
  const auto check_loop = [&](const Loop& other) {
    require(other.thread_axis != axis, "loop '{}' in the same nest is bound to {}", other.name, axis);
  };
  for (const Loop* outer : site.around) check_loop(*outer);
  visit(site.loop().body, [&](const Stmt& stmt) {
    if (const auto* inner = std::get_if<Loop>(&stmt)) check_loop(*inner);
  });
}

// Makes the reduction under `loop` accumulate its initial value wherever `inside` fails.
void pad_terms(Loop& loop, const Expr& inside) {
  visit(loop.body, [&](Stmt& stmt) {
    if (std::holds_alternative<Loop>(stmt) || std::holds_alternative<If>(stmt)) return;
    auto* store = std::get_if<Store>(&stmt);
    const std::optional<Expr> term =
        store != nullptr && store->initial.defined() ? term_of(*store) : std::nullopt;
    require(
        loop.role == Role::kReduction && term && loop.locals.empty(),
        "only a reduction loop that holds nothing but its sum, product, minimum or maximum can be padded");
    store->value =
        apply(store->value->op, {load(store->buffer, store->index), select(inside, *term, store->initial)});
  });
}

// The perfect nest from the outermost of the loops named to the innermost.
std::vector<Loop*> nest_spanning(Kernel& kernel, const std::vector<std::string>& names) {
  std::vector<Site> sites;
  for (const std::string& name : names) {
    require(std::ranges::count(names, name) == 1, "loop '{}' is named twice", name);
    sites.push_back(find_loop(kernel, name));
  }
  const auto [top, bottom] =
      std::ranges::minmax_element(sites, {}, [](const Site& site) { return site.around.size(); });
  std::vector<Loop*> loops(bottom->around.begin() + top->around.size(), bottom->around.end());
  loops.push_back(&bottom->loop());
  for (const Site& site : sites) {
    require(std::ranges::count(loops, &site.loop()) > 0, "loops '{}' and '{}' are not in one nest",
            site.loop().name, loops.back()->name);
  }
  for (size_t i = 0; i + 1 < loops.size(); ++i) {
    require(only_loop_in(*loops[i]) == loops[i + 1], "loop '{}' holds more than loop '{}'", loops[i]->name,
            loops[i + 1]->name);
  }
  return loops;
}

}  // namespace

std::vector<std::string> split(Draft& draft, const std::string& loop, int64_t factor, Tail tail) {
  Loop& whole = find_loop(draft.kernel, loop).loop();
  require_serial(whole);
  require(factor > 0 && factor <= kMaxTensorElements, "the factor must be from 1 to {}", kMaxTensorElements);
  require(!whole.extent->reads_memory, "the extent of '{}' depends on data", loop);
  Loop outer = make_loop(draft.fresh_name(loop + ".o"), ceil_div(whole.extent, factor), whole.role);
  Loop inner = make_loop(draft.fresh_name(loop + ".i"), factor, whole.role);
  std::vector<std::string> names = {outer.name, inner.name};

  const bool exact = (whole.extent % factor).is(0);
  Expr start = outer.var * factor;
  if (!exact && tail == Tail::kOverlap) {
    require(whole.extent->bounds.min >= factor, "tiles cannot overlap, since '{}' may be shorter than one",
            loop);
    draft.soft_check(whole.role == Role::kSpatial, why_ordered(whole));
    for (const Store* store : lasting_stores(whole)) {
      draft.soft_check(
          loads_of(whole.body, store->buffer).empty(),
          fmt::format("'{}' is read as well as written, so computing an element again may change it",
                      store->buffer.name()));
    }
    start = min(start, whole.extent - factor);
  }
  inner.locals = whole.locals;
  inner.body = std::move(whole.body);
  substitute(inner.body, {{whole.var, start + inner.var}});
  if (!exact && tail == Tail::kGuard) guard_innermost(inner.body, start + inner.var < whole.extent);
  if (!exact && tail == Tail::kPad) pad_terms(inner, start + inner.var < whole.extent);
  simplify(inner.body);
  outer.body.emplace_back(std::move(inner));
  whole = std::move(outer);
  return names;
}

std::string fuse_loops(Draft& draft, const std::string& outer, const std::string& inner) {
  Loop& first = find_loop(draft.kernel, outer).loop();
  Loop& second = find_loop(draft.kernel, inner).loop();
  require(only_loop_in(first) == &second, "loop '{}' must hold loop '{}' and nothing else", outer, inner);
  require_serial(first);
  require_serial(second);
  require(!uses(second.extent, first.var) && !second.extent->reads_memory, "the extent of '{}' varies",
          inner);
  require((first.role == Role::kReduction) == (second.role == Role::kReduction),
          "a reduction loop fuses only with another");

  const Expr extent = max(first.extent, 0) * max(second.extent, 0);
  Loop fused = make_loop(draft.fresh_name(outer + ".f"), extent, std::max(first.role, second.role));
  fused.locals = second.locals;
  fused.body = std::move(second.body);
  substitute(fused.body, {{first.var, fused.var / second.extent}, {second.var, fused.var % second.extent}});
  simplify(fused.body);
  first = std::move(fused);
  return first.name;
}

void reorder(Draft& draft, const std::vector<std::string>& loops) {
  if (loops.empty()) return;
  const std::vector<Loop*> before = nest_spanning(draft.kernel, loops);
  std::vector<Loop*> after = before;
  auto next = loops.begin();
  for (Loop*& place : after) {
    if (std::ranges::count(loops, place->name) > 0) place = *std::ranges::find(before, *next++, &Loop::name);
  }

  for (size_t i = 0; i < after.size(); ++i) {
    for (size_t j = i + 1; j < after.size(); ++j) {
      const Loop& outer = *after[i];
      const Loop& inner = *after[j];
      if (std::ranges::find(before, &outer) < std::ranges::find(before, &inner)) continue;
      require(!uses(outer.extent, inner.var), "the extent of '{}' depends on '{}'", outer.name, inner.name);
      for (const Loop* each : {&outer, &inner}) {
        if (each->role == Role::kSequential) draft.soft_check(false, why_ordered(*each));
      }
    }
  }

  std::vector<Loop> headers;
  for (const Loop* each : after) headers.push_back(header_of(*each));
  headers.back().locals = before.back()->locals;
  Body rebuilt = nest(std::move(headers), std::move(before.back()->body));
  *before.front() = std::move(std::get<Loop>(rebuilt.front()));
  // A vectorized loop may have moved outside what its lanes cannot run.
  for (const std::string& name : loops) {
    const Site site = find_loop(draft.kernel, name);
    if (site.loop().mode == Mode::kVectorized) check_vectorizable(site);
  }
}

void set_mode(Draft& draft, const std::string& loop, Mode mode, const std::string& thread_axis) {
  const Site site = find_loop(draft.kernel, loop);
  Loop& target = site.loop();
  require_serial(target);
  if (mode == Mode::kUnrolled) {
    require(target.extent.is_constant() && target.extent.as_int() <= kMaxUnrolled,
            "loop '{}' needs a constant extent of at most {}; split it first", loop, kMaxUnrolled);
  }
  if (mode == Mode::kVectorized) check_vectorizable(site);
  if (mode == Mode::kBound) check_thread_axis(site, thread_axis);
  if (mode != Mode::kUnrolled && target.role != Role::kSpatial) draft.soft_check(false, why_ordered(target));
  target.mode = mode;
  target.thread_axis = thread_axis;
}

}  // namespace vtakit::kernel
