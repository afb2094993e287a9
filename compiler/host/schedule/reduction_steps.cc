// The steps that take a reduction apart.
#include <algorithm>
#include <ranges>

#include "compiler/host/kernel/lowering.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"
#include "compiler/host/schedule/steps.h"

namespace vtakit::kernel {

std::string decompose_reduction(Draft& draft, const std::string& stage, const std::string& loop) {
  const Site site = find_stage(draft.kernel, stage);
  Store& store = site.store();
  require(store.initial.defined(), "stage '{}' is no reduction, or has been decomposed already", stage);
  const auto place = std::ranges::find(site.around, loop, &Loop::name);
  require(place != site.around.end(), "loop '{}' is not around stage '{}'", loop, stage);
  const auto declares = [&](const Loop* each) { return contains(each->locals, store.buffer); };
  require(std::none_of(place, site.around.end(), declares), "'{}' does not exist outside loop '{}'",
          store.buffer.name(), loop);
  for (auto outer = place; outer != site.around.begin();) {
    --outer;
    if (declares(*outer)) break;
    draft.soft_check(
        (*outer)->role != Role::kReduction,
        fmt::format("loop '{}' is inside reduction loop '{}', each iteration of which would start afresh",
                    loop, (*outer)->name));
  }
  for (auto inner = place; inner != site.around.end(); ++inner) {
    require((*inner)->role != Role::kSequential, "the reduction starts afresh in each iteration of '{}'",
            (*inner)->name);
  }

  Body initialisation = initialisation_of(**place, store);
  store.initial = {};
  std::string name;
  visit(initialisation, [&](Stmt& stmt) {
    if (auto* each = std::get_if<Loop>(&stmt)) each->name = draft.fresh_name(each->name + "_init");
    if (auto* each = std::get_if<Store>(&stmt)) name = each->stage = draft.fresh_name(each->stage);
  });
  insert(find_loop(draft.kernel, loop), 0, std::move(initialisation));
  return name;
}

std::string rfactor(Draft& draft, const std::string& loop) {
  const Site site = find_loop(draft.kernel, loop);
  Loop& factored = site.loop();
  require(factored.role == Role::kReduction && factored.extent.is_constant(),
          "loop '{}' is not a reduction of constant extent", loop);
  const Site root = root_of_nest(draft.kernel, site);
  const std::vector<const Store*> stores = stores_in(root.loop().body);
  require(
      stores.size() == 1 && stores[0]->initial.defined() && term_of(*stores[0]),
      "loop '{}' must hold one sum, product, minimum or maximum, with its initial value, and nothing else",
      loop);
  const Store original = *stores[0];
  const Buffer& total = original.buffer;
  for (const Loop* outer : root.around | std::views::reverse) {
    if (contains(outer->locals, total)) break;
    require(outer->role != Role::kReduction, "reduction loop '{}' holds other stages too", outer->name);
  }
  draft.soft_check(
      !reads(*term_of(original), total),
      fmt::format("stage '{}' is not plainly a reduction: its term reads its result", original.stage));

  // The combining stage has the loops that would set the initial value, around one over the partial results.
  Exprs dims = total.dims();
  dims.push_back(factored.extent);
  const Buffer partial(total.name() + "_partial", total.dtype(), dims);
  const auto extended = [](Exprs index, const Expr& last) {
    index.push_back(last);
    return index;
  };
  std::string name = draft.fresh_name(original.stage + "_combine");
  const Loop across = make_loop(name + ".k", factored.extent, Role::kReduction);
  const Expr sum = apply(original.value->op,
                         {load(total, original.index), load(partial, extended(original.index, across.var))});
  Body combine = initialisation_of(root.loop(), *stores[0]);
  Stmt* innermost = nullptr;
  visit(combine, [&](Stmt& stmt) {
    innermost = &stmt;
    if (auto* each = std::get_if<Loop>(&stmt)) {
      each->name = draft.fresh_name(each->name + "_combine");
      each->mode = Mode::kSerial;
    }
  });
  *innermost = nest({across}, {Store{name, total, original.index, sum, original.initial}}).front();

  factored.role = Role::kSpatial;
  redirect(root.stmt(), total, partial,
           [&, slot = factored.var](const Exprs& index) { return extended(index, slot); });
  // With no other reduction loop, each partial result is one term.
  const Site partial_site = find_stage(draft.kernel, original.stage);
  if (std::count_if(partial_site.around.begin() + root.around.size(), partial_site.around.end(),
                    [](const Loop* each) { return each->role == Role::kReduction; }) == 0) {
    Store& store = partial_site.store();
    store.value = *term_of(store);
    store.initial = {};
  }
  innermost_scope(draft.kernel, root).push_back(partial);
  insert(root, 1, std::move(combine));
  return name;
}

}  // namespace vtakit::kernel
