#include "compiler/host/schedule/product.h"

#include <algorithm>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"
#include "compiler/host/schedule/steps.h"

namespace vtakit::kernel {
namespace {

// The loops that hold nothing but the store at `site`, outermost first.
std::vector<Loop> own_loops(Kernel& kernel, const Site& site) {
  std::vector<Loop> loops;
  const size_t outside = root_of_nest(kernel, site).around.size();
  for (const Loop* loop : std::span(site.around).subspan(outside)) loops.push_back(header_of(*loop));
  return loops;
}

bool uses_only_sizes(const Kernel& kernel, const Expr& extent) {
  Substitution known;
  for (const Expr& size : kernel.sizes) known.emplace_back(size, 1);
  return substitute(extent, known).is_constant();
}

// A group of loops as one axis of a matrix.
struct Axis {
  Axis(const std::vector<Loop>& group, int64_t multiple)
      : loops(group), length(product(extents_of(group))), padded(ceil_div(length, multiple) * multiple) {}

  Expr position() const { return ravel(variables_of(loops), extents_of(loops)); }

  const std::vector<Loop>& loops;
  Expr length;
  Expr padded;
};

// Defines `matrix` as `factor` laid out along `axes`, with zeros in the padding.
Stmt spread(const Buffer& matrix, const Expr& factor, const std::vector<Axis>& axes) {
  const std::vector<Loop> loops = make_loops(matrix.name() + ".i", matrix.dims(), Role::kSpatial);
  const Exprs index = variables_of(loops);
  Substitution renaming;
  Expr inside = true;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<Loop>& group = axes[axis].loops;
    const Exprs parts = unravel(index[axis], extents_of(group));
    for (size_t k = 0; k < group.size(); ++k) renaming.emplace_back(group[k].var, parts[k]);
    inside = inside && index[axis] < axes[axis].length;
  }
  const Expr value = select(inside, substitute(factor, renaming), cast(factor.dtype(), 0));
  return nest(loops, {Store{matrix.name(), matrix, index, simplify(value)}}).front();
}

Stmt multiply(const Buffer& result, const Buffer& left, const Buffer& right) {
  std::vector<Loop> loops = make_loops(result.name() + ".i", result.dims(), Role::kSpatial);
  const Exprs i = variables_of(loops);
  const Expr k = loops.emplace_back(make_loop(result.name() + ".k0", left.dim(1), Role::kReduction)).var;
  const Expr sum = result(i) + left(i[0], k, i[1]) * right(i[0], k, i[2]);
  return nest(loops, {Store{result.name(), result, i, sum, cast(result.dtype(), 0)}}).front();
}

}  // namespace

Exprs extents_of(const std::vector<Loop>& loops) {
  Exprs extents;
  for (const Loop& loop : loops) extents.push_back(loop.extent);
  return extents;
}

std::optional<Product> find_product(const Kernel& kernel, const std::string& stage) {
  auto& searched = const_cast<Kernel&>(kernel);
  const Site site = find_stage(searched, stage);
  const Store& store = site.store();
  const std::optional<Expr> term = store.value->op == Op::kAdd ? term_of(store) : std::nullopt;
  if (!term || (*term)->op != Op::kMul || reads(*term, store.buffer)) return {};
  if (!store.initial.defined() || !same(store.initial, cast(term->dtype(), 0))) return {};

  Product found{.left = simplify((*term)->operands[0]), .right = simplify((*term)->operands[1])};
  bool innermost_is_row = false;
  bool reduces = false;
  for (const Loop& loop : own_loops(searched, site)) {
    if (loop.mode != Mode::kSerial || !uses_only_sizes(kernel, loop.extent)) return {};
    reduces |= loop.role == Role::kReduction;
    if (loop.extent.is(1)) continue;
    const bool in_left = uses(found.left, loop.var);
    if (loop.role == Role::kReduction) {
      found.depth.push_back(loop);
    } else if (in_left == uses(found.right, loop.var)) {
      found.batch.push_back(loop);
    } else {
      (in_left ? found.rows : found.columns).push_back(loop);
      innermost_is_row = in_left;
    }
  }
  const Site root = root_of_nest(searched, site);
  if (!reduces || std::ranges::count(root.around, Role::kReduction, &Loop::role) > 0) return {};
  if (innermost_is_row) {
    std::swap(found.rows, found.columns);
    std::swap(found.left, found.right);
  }
  return found;
}

std::vector<std::string> as_product(Draft& draft, const std::string& stage, const ProductTile& tile) {
  const std::optional<Product> found = find_product(draft.kernel, stage);
  require(found.has_value(), "stage '{}' must be a sum of products, alone in loops of fixed extent", stage);
  for (const int64_t multiple : {tile.rows, tile.columns, tile.depth})
    require(multiple > 0 && multiple <= kMaxTensorElements, "a tile's sizes must be from 1 to {}",
            kMaxTensorElements);
  const Axis batch(found->batch, 1);
  const Axis rows(found->rows, tile.rows);
  const Axis columns(found->columns, tile.columns);
  const Axis depth(found->depth, tile.depth);
  const auto matrices = [&](const char* suffix, const Axis& down, const Axis& across) {
    return Buffer(draft.fresh_name(stage + suffix), found->left.dtype(),
                  {batch.padded, down.padded, across.padded});
  };
  const Buffer left = matrices("_left", depth, rows);
  const Buffer right = matrices("_right", depth, columns);
  const Buffer result = matrices("_product", rows, columns);

  const Site site = find_stage(draft.kernel, stage);
  std::vector<Loop> spatial = own_loops(draft.kernel, site);
  std::erase_if(spatial, [](const Loop& loop) { return loop.role == Role::kReduction; });
  const Store copy{stage, site.store().buffer, site.store().index,
                   result(batch.position(), rows.position(), columns.position())};
  const Site root = root_of_nest(draft.kernel, site);
  std::vector<Buffer>& scope = innermost_scope(draft.kernel, root);
  scope.insert(scope.end(), {left, right, result});
  root.stmt() = nest(std::move(spatial), {copy}).front();
  insert(root, 0,
         {spread(left, found->left, {batch, depth, rows}),
          spread(right, found->right, {batch, depth, columns}), multiply(result, left, right)});
  return {left.name(), right.name(), result.name()};
}

}  // namespace vtakit::kernel
