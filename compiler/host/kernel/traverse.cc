#include "compiler/host/kernel/traverse.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "compiler/host/kernel/nodes.h"

namespace vtakit::kernel {
namespace {

// Equal nodes come out as one, so that inlining a value that is read twice does not double it.
using Rewritten = std::unordered_map<Expr, Expr, ExprHash, ExprEqual>;

void visit_once(const Expr& expr, const std::function<void(const Expr&)>& visitor,
                std::unordered_set<const ExprNode*>& seen) {
  if (!seen.insert(expr.node()).second) return;
  for (const Expr& operand : expr->operands) visit_once(operand, visitor, seen);
  visitor(expr);
}

Expr rewrite_once(const Expr& expr, const Rewriter& rewriter, Rewritten& done) {
  if (expr.is_constant()) return expr;
  if (const auto found = done.find(expr); found != done.end()) return found->second;
  Exprs operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) operands.push_back(rewrite_once(operand, rewriter, done));
  return done[expr] = rewriter(with_operands(expr, std::move(operands)));
}

std::vector<Expr*> exprs_of(Stmt& stmt) {
  if (auto* loop = std::get_if<Loop>(&stmt)) return {&loop->extent};
  if (auto* branch = std::get_if<If>(&stmt)) return {&branch->condition};
  if (auto* repeat = std::get_if<While>(&stmt)) return {&repeat->condition};
  if (std::holds_alternative<Barrier>(stmt)) return {};
  if (auto* check = std::get_if<Check>(&stmt)) {
    std::vector<Expr*> exprs{&check->condition};
    for (Expr& number : check->numbers) exprs.push_back(&number);
    return exprs;
  }
  auto& store = std::get<Store>(stmt);
  std::vector<Expr*> exprs{&store.value};
  for (Expr& position : store.index) exprs.push_back(&position);
  if (store.initial.defined()) exprs.push_back(&store.initial);
  return exprs;
}

}  // namespace

void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  std::unordered_set<const ExprNode*> seen;
  visit_once(expr, visitor, seen);
}

Expr rewrite(const Expr& expr, const Rewriter& rewriter) {
  Rewritten done;
  return rewrite_once(expr, rewriter, done);
}

Expr substitute(const Expr& expr, const Substitution& substitution) {
  // Only leaves of the original are replaced, though folding may bring a replacement's variable to the top.
  Rewritten done;
  for (const auto& [variable, value] : substitution) done[variable] = value;
  return rewrite_once(expr, [](const Expr& node) { return node; }, done);
}

bool uses(const Expr& expr, const Expr& variable) {
  if (expr->operands.empty()) return expr.node() == variable.node();
  bool found = false;
  visit(expr, [&](const Expr& node) { found |= node.node() == variable.node(); });
  return found;
}

Exprs loads_in(const Expr& expr) {
  Exprs loads;
  visit(expr, [&](const Expr& node) {
    if (node->op == Op::kLoad) loads.push_back(node);
  });
  return loads;
}

bool reads(const Expr& expr, const Buffer& buffer) {
  return std::ranges::any_of(loads_in(expr), [&](const Expr& load) { return load->buffer == buffer; });
}

std::vector<Body*> bodies_of(Stmt& stmt) {
  if (auto* loop = std::get_if<Loop>(&stmt)) return {&loop->body};
  if (auto* branch = std::get_if<If>(&stmt)) return {&branch->body, &branch->otherwise};
  if (auto* repeat = std::get_if<While>(&stmt)) return {&repeat->body};
  return {};
}

std::vector<const Body*> bodies_of(const Stmt& stmt) {
  const std::vector<Body*> bodies = bodies_of(const_cast<Stmt&>(stmt));
  return {bodies.begin(), bodies.end()};
}

void visit(Body& body, const std::function<void(Stmt&)>& visitor) {
  for (Stmt& stmt : body) {
    visitor(stmt);
    for (Body* inner : bodies_of(stmt)) visit(*inner, visitor);
  }
}

void visit(const Body& body, const std::function<void(const Stmt&)>& visitor) {
  visit(const_cast<Body&>(body), [&](Stmt& stmt) { visitor(stmt); });
}

void visit_exprs(const Body& body, const std::function<void(const Expr&)>& visitor) {
  visit(const_cast<Body&>(body), [&](Stmt& stmt) {
    for (const Expr* expr : exprs_of(stmt)) visitor(*expr);
  });
}

void replace_exprs(Body& body, const Rewriter& rewriter) {
  visit(body, [&](Stmt& stmt) {
    for (Expr* expr : exprs_of(stmt)) *expr = rewriter(*expr);
  });
}

void substitute(Body& body, const Substitution& substitution) {
  replace_exprs(body, [&](const Expr& expr) { return substitute(expr, substitution); });
}

bool contains(const std::vector<Buffer>& buffers, const Buffer& buffer) {
  return std::ranges::find(buffers, buffer) != buffers.end();
}

std::vector<Buffer> locals_in(const Body& body, std::vector<Buffer> own) {
  visit(body, [&](const Stmt& stmt) {
    if (const auto* loop = std::get_if<Loop>(&stmt))
      own.insert(own.end(), loop->locals.begin(), loop->locals.end());
  });
  return own;
}

std::vector<const Store*> stores_in(const Body& body) {
  std::vector<const Store*> stores;
  visit(body, [&](const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) stores.push_back(store);
  });
  return stores;
}

Exprs loads_of(const Body& body, const Buffer& buffer) {
  Exprs loads;
  visit_exprs(body, [&](const Expr& expr) {
    if (!expr->reads_memory) return;
    for (const Expr& load : loads_in(expr)) {
      const auto is_load = [&](const Expr& other) { return same(load, other); };
      if (load->buffer == buffer && std::ranges::none_of(loads, is_load)) loads.push_back(load);
    }
  });
  return loads;
}

int count_reads(const Body& body, const Buffer& buffer) {
  int count = 0;
  visit_exprs(body, [&](const Expr& expr) { count += expr->reads_memory && reads(expr, buffer) ? 1 : 0; });
  return count;
}

bool writes(const Body& body, const Buffer& buffer) {
  return std::ranges::any_of(stores_in(body), [&](const Store* store) { return store->buffer == buffer; });
}

void replace_loads(Body& body, const Buffer& buffer, const std::function<Expr(const Exprs&)>& element) {
  replace_exprs(body, [&](const Expr& expr) {
    if (!expr->reads_memory) return expr;
    return rewrite(expr,
                   [&](const Expr& node) { return node->buffer == buffer ? element(node->operands) : node; });
  });
}

void redirect(Body& body, const Buffer& from, const Buffer& to, const IndexMap& map) {
  replace_loads(body, from, [&](const Exprs& index) { return load(to, map ? map(index) : index); });
  visit(body, [&](Stmt& stmt) {
    if (auto* loop = std::get_if<Loop>(&stmt)) std::ranges::replace(loop->locals, from, to);
    if (auto* store = std::get_if<Store>(&stmt); store != nullptr && store->buffer == from) {
      store->buffer = to;
      if (map) store->index = map(store->index);
    }
  });
}

void redirect(Stmt& stmt, const Buffer& from, const Buffer& to, const IndexMap& map) {
  Body body;
  body.push_back(std::move(stmt));
  redirect(body, from, to, map);
  stmt = std::move(body.front());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): `from` may be one of the buffers that are replaced
void redirect(Kernel& kernel, Buffer from, const Buffer& to, const IndexMap& map) {
  redirect(kernel.body, from, to, map);
  for (auto* list : {&kernel.inputs, &kernel.outputs, &kernel.temporaries})
    std::ranges::replace(*list, from, to);
}

void permute_axes(Kernel& kernel, const Buffer& buffer, const std::vector<int64_t>& order) {
  const auto permuted = [&](const Exprs& values) {
    Exprs result;
    for (const int64_t axis : order) result.push_back(values[axis]);
    return result;
  };
  redirect(kernel, buffer, Buffer(buffer.name(), buffer.dtype(), permuted(buffer.dims())), permuted);
}

Loop make_loop(std::string name, const Expr& extent, Role role) {
  const Expr count = convert(kIndex, extent);
  const Expr var = variable(name, {0, std::max<int64_t>(count->bounds.max, 1) - 1});
  return {.name = std::move(name), .var = var, .extent = count, .role = role};
}

std::vector<Loop> make_loops(const std::string& prefix, const Exprs& extents, Role role) {
  std::vector<Loop> loops;
  for (const Expr& extent : extents)
    loops.push_back(make_loop(prefix + std::to_string(loops.size()), extent, role));
  return loops;
}

Loop header_of(const Loop& loop) {
  return {loop.name, loop.var, loop.extent, loop.role, loop.mode, loop.thread_axis};
}

Body nest(std::vector<Loop> loops, Body body) {
  for (Loop& loop : std::views::reverse(loops)) {
    loop.body = std::exchange(body, {});
    body.emplace_back(std::move(loop));
  }
  return body;
}

Exprs variables_of(const std::vector<Loop>& loops) {
  Exprs variables;
  for (const Loop& loop : loops) variables.push_back(loop.var);
  return variables;
}

void make_names_unique(Kernel& kernel) {
  std::unordered_set<std::string> taken;
  const auto claim = [&](std::string& name) {
    const std::string stem = name;
    for (int copy = 2; !taken.insert(name).second; ++copy) name = stem + "_" + std::to_string(copy);
  };
  visit(kernel.body, [&](Stmt& stmt) {
    if (auto* loop = std::get_if<Loop>(&stmt)) claim(loop->name);
    if (auto* store = std::get_if<Store>(&stmt)) claim(store->stage);
  });
}

}  // namespace vtakit::kernel
