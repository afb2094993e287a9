#include "compiler/host/kernel/interpreter.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "compiler/host/kernel/arguments.h"
#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/lowering.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/kernel/traverse.h"
#include "support/placeholders.h"

namespace vtakit::kernel {
namespace {

void copy_elements(int64_t size, int64_t count, const std::byte* from, int64_t from_step, std::byte* to,
                   int64_t to_step) {
  const auto copy = [&]<typename Word>(Word) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_step * size, from + i * from_step * size, sizeof(Word));
  };
  switch (size) {
    case 1: return copy(uint8_t{});
    case 2: return copy(uint16_t{});
    case 4: return copy(uint32_t{});
    default: return copy(uint64_t{});
  }
}

// Turns the tree into closures once, so that running it looks nothing up.
class Interpreter {
 public:
  using Action = std::function<void()>;

  void bind(const Buffer& buffer, Tensor tensor) { tensors_[buffer.node()] = std::move(tensor); }
  void set(const Expr& size, int64_t value) { variables_[size.node()] = value; }

  // The copies of an unrolled loop declare the same locals.
  void allocate(const Buffer& buffer) {
    if (tensors_.contains(buffer.node())) return;
    Shape shape;
    for (const Expr& size : buffer.dims()) shape.push_back(whole(size)().integer);
    bind(buffer, Tensor(buffer.dtype(), shape));
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the generic lambda calls members
  Action prepare(const Body& body) {
    std::vector<Action> actions;
    for (const Stmt& stmt : body)
      actions.push_back(std::visit([&](const auto& each) { return action(each); }, stmt));
    if (actions.size() == 1) return std::move(actions.front());
    return [actions = std::move(actions)] {
      for (const Action& each : actions) each();
    };
  }

 private:
  using Value = std::function<Scalar()>;
  using Position = std::function<int64_t()>;

  // A node with several users is computed once in each evaluation of its whole expression.
  struct Shared {
    Value compute;
    Scalar result;
    int64_t evaluation = -1;
  };

  Action action(const Loop& loop) {
    if (Action copy = strided_copy(loop)) return copy;
    for (const Buffer& local : loop.locals) allocate(local);
    return [extent = whole(loop.extent), &counter = variables_[loop.var.node()], body = prepare(loop.body)] {
      const int64_t end = extent().integer;
      for (counter = 0; counter < end; ++counter) body();
    };
  }

  // Transposing and repacking weights is most of what the interpreter does. Empty unless the loop only moves
  // elements.
  Action strided_copy(const Loop& loop) {
    const auto* store =
        loop.body.size() == 1 && loop.locals.empty() ? std::get_if<Store>(&loop.body.front()) : nullptr;
    if (store == nullptr || store->value->op != Op::kLoad || store->value->buffer == store->buffer ||
        !loop.extent.is_constant())
      return {};
    const Buffer& source = store->value->buffer;
    const Exprs& index = store->value->operands;
    const std::optional<int64_t> from_step = stride_of(offset_of(source, index), loop.var);
    const std::optional<int64_t> to_step = stride_of(offset_of(store->buffer, store->index), loop.var);
    if (!from_step || !to_step || !always_inside(source, index) ||
        !always_inside(store->buffer, store->index))
      return {};
    const auto reads_memory = [](const Expr& position) { return position->reads_memory; };
    if (std::ranges::any_of(index, reads_memory) || std::ranges::any_of(store->index, reads_memory))
      return {};
    return [this, &counter = variables_[loop.var.node()], count = loop.extent.as_int(),
            size = size_of(source.dtype()), from = tensor_of(source).bytes().data(),
            from_at = position(source, index), from_step, to = tensor_of(store->buffer).bytes().data(),
            to_at = position(store->buffer, store->index), to_step] {
      counter = 0;
      ++evaluation_;
      copy_elements(size, count, from + from_at() * size, *from_step, to + to_at() * size, *to_step);
    };
  }

  Action action(const Store& store) {
    std::byte* data = tensor_of(store.buffer).bytes().data();
    return [this, data, type = store.buffer.dtype(), value = whole(store.value),
            at = position(store.buffer, store.index)] {
      const Scalar result = value();
      write_element(type, data, at(), result);
    };
  }

  Action action(const If& branch) {
    return [condition = whole(branch.condition), body = prepare(branch.body),
            otherwise = prepare(branch.otherwise)] { (condition().integer != 0 ? body : otherwise)(); };
  }

  Action action(const While& repeat) {
    return [condition = whole(repeat.condition), body = prepare(repeat.body)] {
      while (condition().integer != 0) body();
    };
  }

  Action action(const Check& check) {
    std::vector<Value> numbers;
    for (const Expr& number : check.numbers) numbers.push_back(whole(number));
    return [condition = whole(check.condition), message = check.message, numbers] {
      if (condition().integer != 0) return;
      std::vector<int64_t> values;
      for (const Value& number : numbers) values.push_back(number().integer);
      fail("{}", fill_placeholders(message, values));
    };
  }

  static Action action(const Barrier& /*barrier*/) {
    fail("a kernel that has been lowered for a GPU cannot be interpreted");
  }

  Value whole(const Expr& expr) {
    visit(expr, [&](const Expr& node) {
      for (const Expr& operand : node->operands) ++users_[operand];
    });
    return [this, value = value_of(expr)] {
      ++evaluation_;
      return value();
    };
  }

  Value value_of(const Expr& expr) {
    if (expr->operands.empty() || users_[expr] < 2) return compute(expr);
    Shared& shared = shared_[expr];
    if (!shared.compute) shared.compute = compute(expr);
    return [this, &shared] {
      if (std::exchange(shared.evaluation, evaluation_) != evaluation_) shared.result = shared.compute();
      return shared.result;
    };
  }

  Value compute(const Expr& expr) {
    const Exprs& operands = expr->operands;
    const DType type = expr.dtype();
    switch (expr->op) {
      case Op::kConstant: return [value = Scalar{expr->integer, expr->real}] { return value; };
      case Op::kVariable: return [&value = variables_[expr.node()]] { return Scalar{value}; };
      case Op::kLoad:
        return [type, data = tensor_of(expr->buffer).bytes().data(), at = position(expr->buffer, operands)] {
          return read_element(type, data, at());
        };
      case Op::kCast:
        return [type, from = operands[0].dtype(), a = value_of(operands[0])] {
          return convert(from, type, a());
        };
      case Op::kReinterpret:
        return [type, from = operands[0].dtype(), a = value_of(operands[0])] {
          return reinterpret(from, type, a());
        };
      case Op::kSelect:
        return [test = value_of(operands[0]), a = value_of(operands[1]), b = value_of(operands[2])] {
          return test().integer != 0 ? a() : b();
        };
      default: break;
    }
    const Op op = expr->op;
    if (operands.size() == 1)
      return [op, type, a = value_of(operands[0])] { return evaluate(op, type, a(), {}); };
    return [op, from = operands[0].dtype(), a = value_of(operands[0]), b = value_of(operands[1])] {
      return evaluate(op, from, a(), b());
    };
  }

  bool always_inside(const Buffer& buffer, const Exprs& index) {
    return std::ranges::equal(index, tensor_of(buffer).shape(), [](const Expr& at, int64_t size) {
      return at->bounds.min >= 0 && at->bounds.max < size;
    });
  }

  Position position(const Buffer& buffer, const Exprs& index) {
    if (!always_inside(buffer, index)) return checked_position(buffer, index);
    return unchecked_position(simplify(ravel(index, to_exprs(tensor_of(buffer).shape()))));
  }

  Position unchecked_position(const Expr& offset) {
    const LinearForm form = linear_form(offset);
    std::vector<std::pair<const int64_t*, int64_t>> counters;
    std::vector<std::pair<Value, int64_t>> others;
    for (const auto& [atom, factor] : form.terms) {
      if (atom->op == Op::kVariable) {
        counters.emplace_back(&variables_[atom.node()], factor);
      } else {
        others.emplace_back(value_of(atom), factor);
      }
    }
    return [start = form.constant, counters, others] {
      int64_t sum = start;
      for (const auto& [counter, factor] : counters) sum += *counter * factor;
      for (const auto& [value, factor] : others) sum += value().integer * factor;
      return sum;
    };
  }

  Position checked_position(const Buffer& buffer, const Exprs& index) {
    std::vector<Value> values;
    for (const Expr& each : index) values.push_back(value_of(each));
    return [name = buffer.name(), shape = tensor_of(buffer).shape(), values] {
      int64_t sum = 0;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const int64_t at = values[axis]().integer;
        if (at < 0 || at >= shape[axis])
          fail("index {} is outside axis {} of '{}', of shape {}", at, axis, name, format_shape(shape));
        sum = sum * shape[axis] + at;
      }
      return sum;
    };
  }

  Tensor& tensor_of(const Buffer& buffer) {
    const auto found = tensors_.find(buffer.node());
    require(found != tensors_.end(), "buffer '{}' is used but not declared", buffer.name());
    return found->second;
  }

  // Closures refer to these maps' elements, which never move.
  std::unordered_map<const BufferNode*, Tensor> tensors_;
  std::unordered_map<const ExprNode*, int64_t> variables_;
  std::unordered_map<Expr, int, ExprHash, ExprEqual> users_;
  std::unordered_map<Expr, Shared, ExprHash, ExprEqual> shared_;
  int64_t evaluation_ = 0;
};

}  // namespace

std::vector<Tensor> interpret(const Kernel& kernel, std::span<const Tensor> inputs,
                              std::span<const int64_t> sizes) {
  const std::vector<Tensor> arguments = make_arguments(kernel, inputs, sizes);
  std::vector<Tensor> outputs(arguments.begin() + std::ssize(inputs), arguments.end());
  Interpreter interpreter;
  for (size_t i = 0; i < sizes.size(); ++i) interpreter.set(kernel.sizes[i], sizes[i]);
  for (size_t i = 0; i < inputs.size(); ++i) interpreter.bind(kernel.inputs[i], arguments[i]);
  for (size_t i = 0; i < outputs.size(); ++i) interpreter.bind(kernel.outputs[i], outputs[i]);
  for (const Buffer& temporary : kernel.temporaries) interpreter.allocate(temporary);

  Body body = kernel.body;
  separate_initial_values(body);
  interpreter.prepare(body)();
  return outputs;
}

}  // namespace vtakit::kernel
