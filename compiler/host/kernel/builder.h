// Writes kernels. A row-wise softmax:
//
//   Builder b("softmax");
//   Buffer x = b.input("x", DType::kFloat32, {rows, columns});
//   Buffer peak = b.compute("peak", {rows}, [&](Index i) {
//     return b.max({columns}, [&](Index r) { return x(i[0], r[0]); });
//   });
//   Buffer e = b.compute("e", x.dims(), [&](Index i) { return exp(x(i) - peak(i[0])); });
//   Buffer total = b.compute("total", {rows}, [&](Index i) {
//     return b.sum({columns}, [&](Index r) { return e(i[0], r[0]); });
//   });
//   b.define(b.output("y", DType::kFloat32, x.dims()), [&](Index i) { return e(i) / total(i[0]); });
//   Kernel softmax = b.finish();
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

using Index = const Exprs&;
using Formula = std::function<Expr(Index)>;

class Builder {
 public:
  explicit Builder(std::string name);

  // Parameters, in the order in which the caller passes them.
  Expr size(std::string name);
  Buffer input(std::string name, DType type, Exprs dims);
  Buffer output(std::string name, DType type, Exprs dims);

  // Stages: the form that fuses and vectorises. They may stand inside a loop, as a recurrent layer's do.

  // Sets every element of `buffer`, converting to its type. The formula may read `buffer` at its own index
  // only.
  void define(const Buffer& buffer, const Formula& formula);
  // Defines a new temporary, of the formula's type.
  Buffer compute(std::string name, const Exprs& dims, const Formula& formula);

  // Reductions over all indices below `extents`, in the term's type. One inside a formula becomes a stage of
  // its own that runs for every element, whatever `select` surrounds it. `extents` may use that formula's
  // index.
  Expr sum(const Exprs& extents, const Formula& term);
  Expr product(const Exprs& extents, const Formula& term);
  Expr max(const Exprs& extents, const Formula& term);
  Expr min(const Exprs& extents, const Formula& term);

  // Ends the kernel with `message` unless `condition` holds. Inside a formula, every element is checked
  // before any is computed.
  void check(const Expr& condition, std::string message) { check_showing(condition, std::move(message), {}); }
  // The same, with an integer for each "?" in the message.
  void check_showing(const Expr& condition, std::string message, Exprs numbers);

  // Statements, for what is no formula. None may stand inside one.

  // Private to an iteration of the innermost open loop. `dims` may use only constants and sizes.
  Buffer temporary(std::string name, DType type, Exprs dims);
  // A temporary without axes: read it as `v()`, and write it with `assign`.
  Buffer scalar(std::string name, const Expr& initial);
  // The value that `value` has now, whatever is stored later.
  Expr let(const Expr& value);
  void store(const Buffer& buffer, const Exprs& index, const Expr& value);
  void assign(const Buffer& scalar, const Expr& value) { store(scalar, {}, value); }

  // In order, from `begin` up to `end`. Both are evaluated once.
  void for_range(const Expr& begin, const Expr& end, const std::function<void(const Expr&)>& body);
  // Every index below `extents`. The caller promises that no iteration touches what another writes.
  void for_each(const Exprs& extents, const std::function<void(Index)>& body);
  void while_loop(const Expr& condition, const std::function<void()>& body);
  void if_then(const Expr& condition, const std::function<void()>& body,
               const std::function<void()>& otherwise = {});

  Kernel finish();

 private:
  Expr reduce(Op op, const Exprs& extents, const Formula& term);
  // The formula's value, and the loops that give its index.
  std::pair<Expr, std::vector<Loop>> evaluate(const std::string& stage, const Exprs& extents,
                                              const Formula& formula);
  void emit_loops(std::vector<Loop> loops, const std::function<void()>& body);
  void emit(Stmt stmt);
  Body collect(const std::function<void()>& body);
  Buffer declare(std::string name, DType type, Exprs dims);

  Kernel kernel_;
  std::vector<Body> open_bodies_;
  std::vector<std::vector<Buffer>> open_locals_;
  std::vector<Loop> formula_loops_;  // The axes of the formulas being evaluated, outermost first.
  std::vector<std::string> formula_names_;
};

}  // namespace vtakit::kernel
