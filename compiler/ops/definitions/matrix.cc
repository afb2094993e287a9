// Matrix products and their kin.
#include <algorithm>
#include <map>

#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

// Reads an operand at a full index of its own.
using Reader = std::function<Expr(int position, Index)>;

// The index of `operand` that broadcasting pairs with `index`.
Exprs broadcast_index(const Buffer& operand, const Exprs& index) {
  Exprs own = tail(index, std::ssize(index) - operand.rank());
  for (int64_t axis = 0; axis + 2 < operand.rank(); ++axis)
    own[axis] = select(operand.dim(axis) == 1, 0, own[axis]);
  return own;
}

// NumPy's matmul of inputs 0 and 1: leading axes broadcast, and a vector is a matrix of one row or column.
void multiply_matrices(Definition& op, DType type, const Reader& read) {
  const Buffer a = op.input(0, kNumbers, at_least(1));
  const Buffer b = op.input(1, kNumbers, at_least(1));
  const auto batch_of = [](const Buffer& x) { return head(x.dims(), std::max<int64_t>(x.rank() - 2, 0)); };
  const Exprs batch = op.broadcast(batch_of(a), batch_of(b));
  const Exprs rows = a.rank() > 1 ? Exprs{a.dim(a.rank() - 2)} : Exprs{};
  const Exprs columns = b.rank() > 1 ? Exprs{b.dims().back()} : Exprs{};
  const Expr depth = a.dims().back();
  op.expect(depth == b.dim(std::max<int64_t>(b.rank() - 2, 0)), "shapes {} and {} do not multiply", a.dims(),
            b.dims());
  const Exprs dims = joined(batch, rows, columns);
  op.count_multiply_adds(joined(dims, {depth}));
  op.result(type, dims, [&](Index i) {
    const Exprs lead = head(i, std::ssize(batch));
    const Exprs row = head(tail(i, std::ssize(batch)), std::ssize(rows));
    const Exprs column = tail(i, std::ssize(batch) + std::ssize(rows));
    return op.builder().sum({depth}, [&](Index k) {
      const Expr left = read(0, broadcast_index(a, joined(lead, row, k)));
      return left * read(1, broadcast_index(b, joined(lead, k, column)));
    });
  });
}

void matmul(Definition& op) {
  const DType type = op.input_like(1, op.input(0)).dtype();
  multiply_matrices(op, type, [&](int position, Index i) { return op.input(position)(i); });
}

// The elements of an operand of MatMulInteger less their zero point: one in all, or one for each row of the
// left operand or column of the right.
Formula centred_operand(Definition& op, int position) {
  const Buffer x = op.input(position, kBytes, at_least(1));
  Formula zero_point = [](Index) { return Expr(0); };
  if (op.has(position + 2)) {
    const Buffer zero = op.input_like(position + 2, x);
    if (product(zero.dims()).is(1)) {
      zero_point = [value = op.scalar(position + 2, kBytes)](Index) { return value; };
    } else if (position == 0 && zero.rank() == 1 && x.rank() > 1) {
      op.expect_dims(zero, {x.dim(x.rank() - 2)});
      zero_point = [=](Index i) { return zero(i[x.rank() - 2]); };
    } else {
      op.expect_broadcasts_to(zero, x.dims());
      zero_point = [=](Index i) { return zero.broadcast(i); };
    }
  }
  return [=](Index i) { return cast(DType::kInt32, x(i)) - cast(DType::kInt32, zero_point(i)); };
}

void matmul_integer(Definition& op) {
  const Formula operands[] = {centred_operand(op, 0), centred_operand(op, 1)};
  multiply_matrices(op, DType::kInt32, [&](int position, Index i) { return operands[position](i); });
}

void gemm(Definition& op) {
  const Buffer a = op.input(0, kNumbers, 2);
  const Buffer b = op.input_like(1, a, 2);
  const Ints a_order = op.attributes().flag("transA") ? Ints{1, 0} : Ints{0, 1};
  const Ints b_order = op.attributes().flag("transB") ? Ints{1, 0} : Ints{0, 1};
  const Expr& depth = a.dim(a_order[1]);
  const Exprs dims{a.dim(a_order[0]), b.dim(b_order[1])};
  op.expect(depth == b.dim(b_order[0]), "shapes {} and {} do not multiply", picked(a.dims(), a_order),
            picked(b.dims(), b_order));
  if (op.has(2)) op.expect_broadcasts_to(op.input_like(2, a), dims);
  const auto scaled = [&](const Expr& value, std::string_view attribute) {
    const double factor = op.attributes().real(attribute, 1);
    return factor == 1 ? value : value * factor;
  };
  const bool has_bias = op.has(2) && op.attributes().real("beta", 1) != 0;
  op.count_multiply_adds(joined(dims, {depth}));
  op.result(a.dtype(), dims, [&](Index i) {
    const Expr dot = op.builder().sum({depth}, [&](Index k) {
      return a(picked({i[0], k[0]}, a_order)) * b(picked({k[0], i[1]}, b_order));
    });
    return has_bias ? scaled(dot, "alpha") + scaled(op.input(2).broadcast(i), "beta") : scaled(dot, "alpha");
  });
}

// An Einsum equation with one label for each axis. The axes of an ellipsis get the labels 1, 2... from the
// right.
struct Equation {
  Texts inputs;
  std::string output;
};

std::string ellipsis_labels(int64_t count) {
  std::string labels;
  for (int64_t label = count; label > 0; --label) labels += static_cast<char>(label);
  return labels;
}

std::string expand_term(std::string term, int64_t ellipsis_axes) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  require(std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "its equation has a malformed term");
  return dots == std::string::npos ? term : term.insert(dots, ellipsis_labels(ellipsis_axes));
}

Equation parse_equation(const Definition& op) {
  std::string text = op.attributes().text("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ",";
  Equation equation;
  int64_t widest_ellipsis = 0;
  for (size_t begin = 0; begin < left.size(); begin = left.find(',', begin) + 1) {
    const std::string term = left.substr(begin, left.find(',', begin) - begin);
    const int64_t rank = op.input(std::ssize(equation.inputs)).rank();
    const int64_t unnamed_axes = rank - std::ssize(expand_term(term, 0));
    equation.inputs.push_back(expand_term(term, unnamed_axes));
    require(std::ssize(equation.inputs.back()) == rank, "term '{}' does not fit an input of {} axes", term,
            rank);
    widest_ellipsis = std::max(widest_ellipsis, unnamed_axes);
  }
  require(std::ssize(equation.inputs) == op.input_count(), "equation '{}' does not fit {} inputs", text,
          op.input_count());
  if (arrow != std::string::npos) {
    equation.output = expand_term(text.substr(arrow + 2), widest_ellipsis);
    return equation;
  }
  equation.output = ellipsis_labels(widest_ellipsis);
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::ranges::count(left, label) == 1) equation.output += label;
  }
  return equation;
}

void einsum(Definition& op) {
  const Buffer first = op.input(0, kNumbers);
  const Equation equation = parse_equation(op);
  std::map<char, Expr> sizes;
  for (int k = 0; k < op.input_count(); ++k) {
    const Buffer operand = op.input_like(k, first);
    for (int64_t axis = 0; axis < operand.rank(); ++axis) {
      Expr& size = sizes.try_emplace(equation.inputs[k][axis], 1).first->second;
      size = op.broadcast({size}, {operand.dim(axis)})[0];
    }
  }
  std::string labels = equation.output;
  Exprs dims;
  for (const char label : equation.output) {
    require(sizes.contains(label), "its output's label '{}' is in no input, or is repeated", label);
    dims.push_back(sizes.extract(label).mapped());
  }
  Exprs summed;
  for (const auto& [label, size] : sizes) {
    labels += label;
    summed.push_back(size);
  }
  const Formula term = [&](Index all) {
    Expr value;
    for (int k = 0; k < op.input_count(); ++k) {
      Exprs at;
      for (const char label : equation.inputs[k]) at.push_back(all[labels.find(label)]);
      value = k == 0 ? first.broadcast(at) : value * op.input(k).broadcast(at);
    }
    return value;
  };
  if (op.input_count() > 1 && !summed.empty()) op.count_multiply_adds(joined(dims, summed));
  op.result(first.dtype(), dims, [&](Index i) {
    return summed.empty() ? term(i) : op.builder().sum(summed, [&](Index r) { return term(joined(i, r)); });
  });
}

// Gaussian elimination with partial pivoting.
void determinant(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(2));
  const Expr n = x.dims().back();
  op.expect(x.dim(x.rank() - 2) == n, "shape {} is not square", x.dims());
  const Buffer y = op.output(x.dtype(), head(x.dims(), x.rank() - 2));
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  b.for_each(y.dims(), [&](Index batch) {
    const Buffer m =
        b.compute("m", {n, n}, [&](Index i) { return cast(DType::kFloat64, x(joined(batch, i))); });
    const Buffer result = b.scalar("result", 1.0);
    b.for_range(0, n, [&](const Expr& k) {
      const Buffer pivot = b.scalar("pivot", k);
      b.for_range(k + 1, n, [&](const Expr& row) {
        b.assign(pivot, select(abs(m(row, k)) > abs(m(pivot(), k)), row, pivot()));
      });
      b.for_range(k, n, [&](const Expr& column) {
        const Expr raised = b.let(m(pivot(), column));
        b.store(m, {pivot(), column}, m(k, column));
        b.store(m, {k, column}, raised);
      });
      b.assign(result, result() * select(pivot() == k, m(k, k), -m(k, k)));
      b.for_range(k + 1, n, [&](const Expr& row) {
        const Expr factor = b.let(select(m(k, k) == 0, 0, m(row, k) / m(k, k)));
        b.for_range(k, n, [&](const Expr& column) {
          b.store(m, {row, column}, m(row, column) - factor * m(k, column));
        });
      });
    });
    b.store(y, batch, result());
  });
}

}  // namespace

Operators matrix_operators() {
  constexpr int kMaxEinsumInputs = 64;
  return {
      {"Det", 1, "", determinant},
      {"Einsum", kMaxEinsumInputs, "equation", einsum},
      {"Gemm", 3, "alpha beta transA transB", gemm},
      {"MatMul", 2, "", matmul},
      {"MatMulInteger", 4, "", matmul_integer},
  };
}

}  // namespace vtakit::ops
