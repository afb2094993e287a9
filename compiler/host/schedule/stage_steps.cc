// The steps that move, add and remove stages.
#include <algorithm>
#include <numeric>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"
#include "compiler/host/schedule/steps.h"

namespace vtakit::kernel {
namespace {

// A stage that no step has reshaped, and where its outermost loop stands.
struct IntactStage {
  Site site;
  Definition definition;
};

IntactStage find_intact_stage(Kernel& kernel, const std::string& stage) {
  const Site store = find_stage(kernel, stage);
  std::vector<Site> candidates;
  for (const Loop* loop : store.around) candidates.push_back(find_loop(kernel, loop->name));
  candidates.push_back(store);
  for (const Site& site : candidates) {
    if (std::optional<Definition> definition = definition_in(site.stmt()))
      return {site, std::move(*definition)};
  }
  fail(
      "stage '{}' must be alone in one loop for each axis of its buffer; take this step before splitting or "
      "fusing them",
      stage);
}

// The list that declares a temporary.
std::vector<Buffer>* scope_of(Kernel& kernel, const Site& site, const Buffer& buffer) {
  for (Loop* loop : site.around) {
    if (contains(loop->locals, buffer)) return &loop->locals;
  }
  return contains(kernel.temporaries, buffer) ? &kernel.temporaries : nullptr;
}

// Takes a stage and its buffer out of the kernel, so that it can be computed later, where it is read.
void remove_stage(Draft& draft, const IntactStage& intact) {
  const Store& store = intact.definition.store;
  const Buffer& buffer = store.buffer;
  std::vector<Buffer>* scope = scope_of(draft.kernel, intact.site, buffer);
  require(scope != nullptr, "'{}' is an output, so all of it must be stored; use cache_write first",
          buffer.name());
  require(store.initial.defined() || !reads(store.value, buffer), "stage '{}' updates '{}' in place",
          store.stage, buffer.name());
  std::erase(*scope, buffer);
  Body& body = *intact.site.body;
  body.erase(body.begin() + intact.site.position);
  require(!writes(draft.kernel.body, buffer), "another stage also writes '{}'", buffer.name());

  Body until_last_reader(body.begin() + intact.site.position, body.end());
  while (!until_last_reader.empty() && loads_of({until_last_reader.back()}, buffer).empty())
    until_last_reader.pop_back();
  require(count_reads(draft.kernel.body, buffer) == count_reads(until_last_reader, buffer),
          "'{}' is read before stage '{}', or outside the loops around it", buffer.name(), store.stage);
  for (const Expr& input : loads_in(store.value)) {
    draft.soft_check(
        !writes(until_last_reader, input->buffer),
        fmt::format("the dataflow is not compact: '{}' changes between stage '{}' and its last reader",
                    input->buffer.name(), store.stage));
  }
}

// Part of an axis.
struct Span {
  Expr start;
  Expr size;
};

// What `loads` touch along one axis while the `inner` variables run through their values.
Span span_read(const Exprs& loads, int64_t axis, const Exprs& inner) {
  Span all{0, loads.front()->buffer.dim(axis)};
  Expr origin;
  Interval reach{INT64_MAX, INT64_MIN};
  for (const Expr& load : loads) {
    const LinearForm form = linear_form(simplify(load->operands[axis]));
    LinearForm fixed;
    LinearForm moving{.constant = form.constant};
    for (const Term& term : form.terms) {
      const bool moves = term.atom->reads_memory ||
                         std::ranges::any_of(inner, [&](const Expr& var) { return uses(term.atom, var); });
      (moves ? moving : fixed).terms.push_back(term);
    }
    if (origin.defined() && !simplify(origin - to_expr(fixed)).is(0)) return all;
    origin = to_expr(fixed);
    const Interval bounds = to_expr(moving)->bounds;
    reach = {std::min(reach.min, bounds.min), std::max(reach.max, bounds.max)};
  }
  constexpr int64_t kUnbounded = kMaxTensorElements / 2;
  if (reach.min < -kUnbounded || reach.max > kUnbounded || reach.max - reach.min + 1 >= all.size->bounds.max)
    return all;
  return {origin + reach.min, reach.max - reach.min + 1};
}

// `definition` for the elements within `region` alone, which it stores in `tile`.
Body restricted(const Definition& definition, const std::vector<Span>& region, const Buffer& tile) {
  std::vector<Loop> loops;
  Substitution renaming;
  Exprs guards;
  for (size_t axis = 0; axis < region.size(); ++axis) {
    const Loop& old = definition.axes[axis];
    loops.push_back(make_loop(old.name, region[axis].size, Role::kSpatial));
    const Expr position = simplify(region[axis].start + loops.back().var);
    renaming.emplace_back(old.var, position);
    if (!same(region[axis].size, old.extent))
      guards.insert(guards.end(), {position >= 0, position < old.extent});
  }
  const Exprs index = variables_of(loops);
  for (const Loop& old : definition.reductions) {
    loops.push_back(make_loop(old.name, substitute(old.extent, renaming), Role::kReduction));
    renaming.emplace_back(old.var, loops.back().var);
  }
  Body body = {definition.store};
  substitute(body, renaming);
  redirect(body, definition.store.buffer, tile, [&](const Exprs&) { return Exprs(index); });
  body = nest(std::move(loops), std::move(body));
  for (const Expr& guard : guards) guard_innermost(body, guard);
  simplify(body);
  return body;
}

Body copy_stage(const std::string& name, const Buffer& to, const Buffer& from) {
  std::vector<Loop> loops = make_loops(name + ".i", to.dims(), Role::kSpatial);
  const Exprs index = variables_of(loops);
  return nest(std::move(loops), {Store{name, to, index, load(from, index)}});
}

}  // namespace

void compute_inline(Draft& draft, const std::string& stage) {
  const IntactStage intact = find_intact_stage(draft.kernel, stage);
  const Definition& definition = intact.definition;
  require(definition.reductions.empty(), "stage '{}' is a reduction", stage);
  remove_stage(draft, intact);
  replace_loads(*intact.site.body, definition.store.buffer, [&](const Exprs& index) {
    Substitution renaming;
    for (size_t axis = 0; axis < index.size(); ++axis)
      renaming.emplace_back(definition.axes[axis].var, index[axis]);
    return simplify(substitute(definition.store.value, renaming));
  });
}

void compute_at(Draft& draft, const std::string& stage, const std::string& loop) {
  find_loop(draft.kernel, loop);
  const IntactStage intact = find_intact_stage(draft.kernel, stage);
  const Buffer& buffer = intact.definition.store.buffer;
  require(std::ranges::count(find_stage(draft.kernel, stage).around, loop, &Loop::name) == 0,
          "loop '{}' is already around stage '{}'", loop, stage);
  remove_stage(draft, intact);

  Site site = find_loop(draft.kernel, loop);
  Loop& host = site.loop();
  const Exprs loads = loads_of(host.body, buffer);
  require(!loads.empty() && count_reads(host.body, buffer) == count_reads(draft.kernel.body, buffer),
          "every reader of '{}' must be inside loop '{}'", buffer.name(), loop);
  site.around.push_back(&host);
  require(std::ranges::count(site.around, Mode::kVectorized, &Loop::mode) == 0,
          "loop '{}' is vectorized, or inside a loop that is", loop);

  Exprs inner;
  visit(host.body, [&](const Stmt& stmt) {
    if (const auto* each = std::get_if<Loop>(&stmt)) inner.push_back(each->var);
  });
  std::vector<Span> region;
  Exprs dims;
  for (int64_t axis = 0; axis < buffer.rank(); ++axis)
    dims.push_back(region.emplace_back(span_read(loads, axis, inner)).size);
  const Buffer tile(buffer.name(), buffer.dtype(), dims);
  redirect(host.body, buffer, tile, [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = simplify(index[axis] - region[axis].start);
    return index;
  });
  host.locals.push_back(tile);
  insert({&host.body, 0}, 0, restricted(intact.definition, region, tile));
}

std::string cache_read(Draft& draft, const std::string& stage, const std::string& buffer) {
  const Site site = find_stage(draft.kernel, stage);
  const Exprs loads = loads_in(site.store().value);
  const auto read = std::ranges::find(loads, buffer, [](const Expr& load) { return load->buffer.name(); });
  require(read != loads.end(), "stage '{}' does not read '{}'", stage, buffer);
  const Buffer source = (*read)->buffer;
  require(source != site.store().buffer, "stage '{}' also writes '{}'; use cache_write", stage, buffer);

  // The copy is made as far out as the source stays the same.
  const auto outermost =
      std::ranges::find_if(site.around, [&](const Loop* loop) { return !writes(loop->body, source); });
  const Site place = outermost == site.around.end() ? site : find_loop(draft.kernel, (*outermost)->name);
  const Buffer cache(draft.fresh_name(buffer + "_cache"), source.dtype(), source.dims());
  site.store().value = rewrite(site.store().value, [&](const Expr& node) {
    return node->buffer == source ? load(cache, node->operands) : node;
  });
  innermost_scope(draft.kernel, place).push_back(cache);
  insert(place, 0, copy_stage(cache.name(), cache, source));
  return cache.name();
}

std::string cache_write(Draft& draft, const std::string& stage) {
  const IntactStage intact = find_intact_stage(draft.kernel, stage);
  const Store& store = intact.definition.store;
  const Buffer& target = store.buffer;
  require(store.initial.defined() || !reads(store.value, target), "stage '{}' updates '{}' in place", stage,
          target.name());
  const Buffer cache(target.name() + "_cache", target.dtype(), target.dims());
  std::string copy = draft.fresh_name(stage + "_copy");
  redirect(intact.site.stmt(), target, cache);
  innermost_scope(draft.kernel, intact.site).push_back(cache);
  insert(intact.site, 1, copy_stage(copy, target, cache));
  return copy;
}

void reorder_axes(Draft& draft, const std::string& stage, const std::vector<int64_t>& order) {
  const Site site = find_stage(draft.kernel, stage);
  const Buffer buffer = site.store().buffer;
  require(scope_of(draft.kernel, site, buffer) != nullptr,
          "'{}' is an output, whose layout the caller decides", buffer.name());
  std::vector<int64_t> axes(buffer.rank());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(order, axes), "the order must name each of the {} axes of '{}' once",
          buffer.rank(), buffer.name());
  permute_axes(draft.kernel, buffer, order);
}

}  // namespace vtakit::kernel
