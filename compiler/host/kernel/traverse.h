// Walks and rewrites expressions and statements.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

using Rewriter = std::function<Expr(const Expr&)>;
using IndexMap = std::function<Exprs(const Exprs&)>;
// Variables, and what replaces each.
using Substitution = std::vector<std::pair<Expr, Expr>>;

// For maps whose keys are equal when they are `same`. Their order is not repeatable: never iterate over one.
struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr->hash; }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return same(a, b); }
};

// These meet a shared node once, and operands before their user.
void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor);
Expr rewrite(const Expr& expr, const Rewriter& rewriter);

Expr substitute(const Expr& expr, const Substitution& substitution);
bool uses(const Expr& expr, const Expr& variable);
Exprs loads_in(const Expr& expr);
bool reads(const Expr& expr, const Buffer& buffer);

// The bodies directly inside a statement.
std::vector<Body*> bodies_of(Stmt& stmt);
std::vector<const Body*> bodies_of(const Stmt& stmt);

// These meet a statement before those inside it.
void visit(Body& body, const std::function<void(Stmt&)>& visitor);
void visit(const Body& body, const std::function<void(const Stmt&)>& visitor);
void visit_exprs(const Body& body, const std::function<void(const Expr&)>& visitor);
// Replaces each whole expression.
void replace_exprs(Body& body, const Rewriter& rewriter);

void substitute(Body& body, const Substitution& substitution);
bool contains(const std::vector<Buffer>& buffers, const Buffer& buffer);
// `own`, then the locals of every loop in `body`.
std::vector<Buffer> locals_in(const Body& body, std::vector<Buffer> own);
std::vector<const Store*> stores_in(const Body& body);
Exprs loads_of(const Body& body, const Buffer& buffer);
// How many of the expressions in `body` read `buffer`.
int count_reads(const Body& body, const Buffer& buffer);
bool writes(const Body& body, const Buffer& buffer);
void replace_loads(Body& body, const Buffer& buffer, const std::function<Expr(const Exprs&)>& element);
// Turns every access to `from`, and its declaration, into one to `to`.
void redirect(Body& body, const Buffer& from, const Buffer& to, const IndexMap& map = {});
void redirect(Stmt& stmt, const Buffer& from, const Buffer& to, const IndexMap& map = {});
void redirect(Kernel& kernel, Buffer from, const Buffer& to, const IndexMap& map = {});
// Replaces `buffer` by one whose axis k is its axis `order[k]`.
void permute_axes(Kernel& kernel, const Buffer& buffer, const std::vector<int64_t>& order);

// A loop with a fresh variable and an empty body.
Loop make_loop(std::string name, const Expr& extent, Role role);
// One for each extent, named `prefix` and its position.
std::vector<Loop> make_loops(const std::string& prefix, const Exprs& extents, Role role);
// The loop without what is inside it.
Loop header_of(const Loop& loop);
// `loops`, outermost first, around `body`.
Body nest(std::vector<Loop> loops, Body body);
Exprs variables_of(const std::vector<Loop>& loops);

}  // namespace vtakit::kernel
