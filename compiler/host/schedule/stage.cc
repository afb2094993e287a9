#include "compiler/host/schedule/stage.h"

#include <algorithm>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::kernel {

std::optional<Definition> definition_in(const Stmt& stmt) {
  Definition definition;
  std::vector<Loop> spatial;
  const Stmt* inner = &stmt;
  while (const auto* loop = std::get_if<Loop>(inner)) {
    if (loop->role == Role::kSequential || loop->body.size() != 1 || !loop->locals.empty()) return {};
    (loop->role == Role::kSpatial ? spatial : definition.reductions).push_back(header_of(*loop));
    inner = &loop->body.front();
  }
  const auto* store = std::get_if<Store>(inner);
  if (store == nullptr || spatial.size() != store->index.size()) return {};
  if (store->initial.defined() == definition.reductions.empty()) return {};

  for (size_t axis = 0; axis < store->index.size(); ++axis) {
    const Expr& size = store->buffer.dim(axis);
    const Expr& position = store->index[axis];
    // Simplifying leaves 0 in the place of a variable that has no other value.
    const auto covers = [&](const Loop& loop) {
      return same(loop.extent, size) && (same(loop.var, position) || (size.is(1) && position.is(0)));
    };
    const auto found = std::ranges::find_if(spatial, covers);
    if (found == spatial.end()) return {};
    definition.axes.push_back(*found);
    spatial.erase(found);
  }
  definition.store = *store;
  return definition;
}

std::optional<Expr> term_of(const Store& store) {
  const Op op = store.value->op;
  if (op != Op::kAdd && op != Op::kMul && op != Op::kMin && op != Op::kMax) return {};
  const Exprs& operands = store.value->operands;
  const Expr element = load(store.buffer, store.index);
  if (same(operands[0], element)) return operands[1];
  return same(operands[1], element) ? std::optional(operands[0]) : std::nullopt;
}

bool reads_in_place(const Definition& definition, const Expr& load) {
  const auto same_position = [](const Expr& a, const Expr& b) { return same(simplify(a), simplify(b)); };
  return same_dims(load->buffer.dims(), definition.store.buffer.dims()) &&
         std::ranges::equal(load->operands, definition.store.index, same_position);
}

bool same_dims(const Exprs& a, const Exprs& b) { return std::ranges::equal(a, b, same); }

std::optional<int64_t> static_count(const Buffer& buffer) {
  const Expr count = product(buffer.dims());
  return count.is_constant() ? std::optional(count.as_int()) : std::nullopt;
}

}  // namespace vtakit::kernel
