#include "compiler/host/kernel/builder.h"

#include <algorithm>

#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::kernel {
namespace {

Store make_store(const Buffer& buffer, const Exprs& index, const Expr& value) {
  return {buffer.name(), buffer, load(buffer, index)->operands, convert(buffer.dtype(), value)};
}

Expr identity_of(Op op, DType type) {
  if (op == Op::kMax) return lowest(type);
  return op == Op::kMin ? highest(type) : cast(type, op == Op::kMul ? 1 : 0);
}

}  // namespace

Builder::Builder(std::string name) : open_bodies_(1), open_locals_(1) { kernel_.name = std::move(name); }

Expr Builder::size(std::string name) {
  return kernel_.sizes.emplace_back(variable(std::move(name), {0, kMaxTensorElements}));
}

Buffer Builder::input(std::string name, DType type, Exprs dims) {
  return kernel_.inputs.emplace_back(std::move(name), type, std::move(dims));
}

Buffer Builder::output(std::string name, DType type, Exprs dims) {
  return kernel_.outputs.emplace_back(std::move(name), type, std::move(dims));
}

void Builder::define(const Buffer& buffer, const Formula& formula) {
  require(formula_names_.empty(), "'{}' is defined inside a formula", buffer.name());
  const auto [value, loops] = evaluate(buffer.name(), buffer.dims(), formula);
  emit(nest(loops, {make_store(buffer, variables_of(loops), value)}).front());
}

Buffer Builder::compute(std::string name, const Exprs& dims, const Formula& formula) {
  require(formula_names_.empty(), "'{}' is defined inside a formula", name);
  const auto [value, loops] = evaluate(name, dims, formula);
  Buffer buffer = declare(std::move(name), value.dtype(), dims);
  emit(nest(loops, {make_store(buffer, variables_of(loops), value)}).front());
  return buffer;
}

Expr Builder::sum(const Exprs& extents, const Formula& term) { return reduce(Op::kAdd, extents, term); }
Expr Builder::product(const Exprs& extents, const Formula& term) { return reduce(Op::kMul, extents, term); }
Expr Builder::max(const Exprs& extents, const Formula& term) { return reduce(Op::kMax, extents, term); }
Expr Builder::min(const Exprs& extents, const Formula& term) { return reduce(Op::kMin, extents, term); }

void Builder::check_showing(const Expr& condition, std::string message, Exprs numbers) {
  const Expr holds = cast(DType::kBool, condition);
  if (holds.is(1)) return;
  // Only the axes that the condition uses need a loop, but an empty one leaves nothing to check.
  std::vector<Loop> loops = formula_loops_;
  bool later_extents_vary = false;
  for (int64_t axis = std::ssize(loops) - 1; axis >= 0; --axis) {
    Loop& loop = loops[axis];
    if (!uses(holds, loop.var) && !later_extents_vary) loop.extent = kernel::min(loop.extent, 1);
    later_extents_vary |= !loop.extent.is_constant();
  }
  for (Expr& number : numbers) number = cast(kIndex, number);
  emit(nest(loops, {Check{holds, std::move(message), std::move(numbers)}}).front());
}

Buffer Builder::temporary(std::string name, DType type, Exprs dims) {
  return declare(std::move(name), type, std::move(dims));
}

Buffer Builder::scalar(std::string name, const Expr& initial) {
  Buffer buffer = declare(std::move(name), initial.dtype(), {});
  assign(buffer, initial);
  return buffer;
}

Expr Builder::let(const Expr& value) { return value->reads_memory ? scalar("let", value)() : value; }

void Builder::store(const Buffer& buffer, const Exprs& index, const Expr& value) {
  require(formula_names_.empty(), "'{}' is stored to inside a formula", buffer.name());
  emit(make_store(buffer, index, value));
}

void Builder::for_range(const Expr& begin, const Expr& end, const std::function<void(const Expr&)>& body) {
  const Expr first = let(cast(kIndex, begin));
  const Loop loop = make_loop("step", cast(kIndex, end) - first, Role::kSequential);
  emit_loops({loop}, [&] { body(first + loop.var); });
}

void Builder::for_each(const Exprs& extents, const std::function<void(Index)>& body) {
  if (extents.empty()) return body({});
  const std::vector<Loop> loops = make_loops("i", extents, Role::kSpatial);
  emit_loops(loops, [&] { body(variables_of(loops)); });
}

void Builder::while_loop(const Expr& condition, const std::function<void()>& body) {
  emit(While{cast(DType::kBool, condition), collect(body)});
}

void Builder::if_then(const Expr& condition, const std::function<void()>& body,
                      const std::function<void()>& otherwise) {
  emit(If{cast(DType::kBool, condition), collect(body), otherwise ? collect(otherwise) : Body{}});
}

Kernel Builder::finish() {
  kernel_.body = std::move(open_bodies_.front());
  kernel_.temporaries = std::move(open_locals_.front());
  make_names_unique(kernel_);
  return std::move(kernel_);
}

Expr Builder::reduce(Op op, const Exprs& extents, const Formula& term) {
  const std::string stem = op == Op::kAdd   ? "sum"
                           : op == Op::kMul ? "product"
                           : op == Op::kMax ? "max"
                                            : "min";
  const std::string name = formula_names_.empty() ? stem : formula_names_.back() + "_" + stem;
  auto [value, reduction_loops] = evaluate(name, extents, term);
  if (extents.empty()) return value;
  if (value.dtype() == DType::kBool && (op == Op::kAdd || op == Op::kMul)) value = cast(kIndex, value);

  std::vector<Loop> loops = formula_loops_;
  const Exprs index = variables_of(loops);
  Exprs dims;
  for (Loop& loop : loops) {
    loop.name = name + ".i" + std::to_string(dims.size());
    const bool ragged = std::ranges::any_of(index, [&](const Expr& var) { return uses(loop.extent, var); });
    require(!ragged, "'{}' stands inside a reduction whose extent varies; write that one as a loop", name);
    dims.push_back(loop.extent);
  }
  for (Loop& loop : reduction_loops) {
    loop.name = name + ".k" + std::to_string(loops.size() - dims.size());
    loop.role = Role::kReduction;
    loops.push_back(loop);
  }
  const Buffer result = declare(name, value.dtype(), dims);
  Store store = make_store(result, index, apply(op, {result(index), value}));
  store.initial = identity_of(op, value.dtype());
  emit(nest(loops, {store}).front());
  return result(index);
}

std::pair<Expr, std::vector<Loop>> Builder::evaluate(const std::string& stage, const Exprs& extents,
                                                     const Formula& formula) {
  std::vector<Loop> loops = make_loops(stage + ".i", extents, Role::kSpatial);
  formula_loops_.insert(formula_loops_.end(), loops.begin(), loops.end());
  formula_names_.push_back(stage);
  const Expr value = formula(variables_of(loops));
  formula_names_.pop_back();
  formula_loops_.resize(formula_loops_.size() - loops.size());
  return {value, std::move(loops)};
}

void Builder::emit_loops(std::vector<Loop> loops, const std::function<void()>& body) {
  open_locals_.emplace_back();
  Body inner = collect(body);
  loops.back().locals = std::move(open_locals_.back());
  open_locals_.pop_back();
  emit(std::move(nest(std::move(loops), std::move(inner)).front()));
}

void Builder::emit(Stmt stmt) { open_bodies_.back().push_back(std::move(stmt)); }

Body Builder::collect(const std::function<void()>& body) {
  require(formula_names_.empty(), "a statement stands inside a formula");
  open_bodies_.emplace_back();
  body();
  Body collected = std::move(open_bodies_.back());
  open_bodies_.pop_back();
  return collected;
}

Buffer Builder::declare(std::string name, DType type, Exprs dims) {
  for (const Expr& size : dims) {
    visit(size, [&](const Expr& node) {
      const bool is_size =
          std::ranges::any_of(kernel_.sizes, [&](const Expr& known) { return same(known, node); });
      require(node->op != Op::kLoad && (node->op != Op::kVariable || is_size),
              "the shape of temporary '{}' may use only constants and the kernel's sizes", name);
    });
  }
  return open_locals_.back().emplace_back(std::move(name), type, std::move(dims));
}

}  // namespace vtakit::kernel
