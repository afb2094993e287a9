// The kernel IR as text.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/kernel/traverse.h"
#include "support/text.h"

namespace vtakit::kernel {
namespace {

// How tightly an operator binds, or 0 for what is written as a call.
int precedence(Op op) {
  if (op >= Op::kAnd && op <= Op::kShiftRight) return 1;
  if (is_comparison(op)) return 2;
  if (op == Op::kAdd || op == Op::kSub) return 3;
  return op == Op::kMul || op == Op::kDiv || op == Op::kRem ? 4 : 0;
}

std::string constant_text(const Expr& constant) {
  switch (constant.dtype()) {
    case kIndex: return std::to_string(constant->integer);
    case DType::kBool: return constant.is(1) ? "true" : "false";
    case DType::kFloat32: return fmt::format("{}f", static_cast<float>(constant->real));
    case DType::kFloat64: return fmt::format("float64({})", constant->real);
    default: return fmt::format("{}({})", name_of(constant.dtype()), constant->integer);
  }
}

std::string keyword_of(const Loop& loop) {
  std::string role = loop.role == Role::kSpatial     ? "for"
                     : loop.role == Role::kReduction ? "reduce"
                                                     : "sequence";
  switch (loop.mode) {
    case Mode::kSerial: return role;
    case Mode::kUnrolled: return "unrolled " + role;
    case Mode::kVectorized: return "vectorized " + role;
    case Mode::kParallel: return "parallel " + role;
    default: return loop.thread_axis + " " + role;
  }
}

class Printer {
 public:
  explicit Printer(bool anonymous) : anonymous_(anonymous) {}

  std::string print(const Kernel& kernel) {
    std::vector<std::string> parameters;
    for (const Expr& size : kernel.sizes) parameters.push_back(name(size.node(), size->name));
    for (const Buffer& input : kernel.inputs) parameters.push_back(declaration(input));
    std::vector<std::string> results;
    for (const Buffer& output : kernel.outputs) results.push_back(declaration(output));
    line(fmt::format("kernel {}({}) -> ({})", anonymous_ ? "" : kernel.name, join(parameters, ", "),
                     join(results, ", ")));
    block(kernel.body, kernel.temporaries);
    return text_;
  }

  std::string print(const Expr& expr, int context = 0) {
    if (const auto found = shared_.find(expr); found != shared_.end()) return found->second;
    const Exprs& operands = expr->operands;
    if (expr.is_constant()) return constant_text(expr);
    if (expr->op == Op::kVariable) return name(expr.node(), expr->name);
    if (expr->op == Op::kLoad) return element(expr->buffer, operands);
    if (expr->op == Op::kReinterpret)
      return fmt::format("bits_as_{}({})", name_of(expr.dtype()), list(operands));
    const int own = precedence(expr->op);
    if (own == 0) {
      return fmt::format("{}({})", expr->op == Op::kCast ? name_of(expr.dtype()) : name_of(expr->op),
                         list(operands));
    }
    const std::string left = print(operands[0], own <= 2 ? 3 : own);
    const std::string text =
        fmt::format("{} {} {}", left, name_of(expr->op), print(operands[1], std::max(own + 1, 3)));
    return own < context ? "(" + text + ")" : text;
  }

 private:
  void block(const Body& body, const std::vector<Buffer>& locals = {}) {
    ++depth_;
    for (const Buffer& local : locals) line("local " + declaration(local));
    for (const Stmt& stmt : body) std::visit([&](const auto& each) { statement(each); }, stmt);
    --depth_;
  }

  void statement(const Loop& loop) {
    const std::string extent = whole(loop.extent);
    names_.erase(loop.var.node());
    line(fmt::format("{} {} < {}", keyword_of(loop), name(loop.var.node(), loop.name), extent));
    block(loop.body, loop.locals);
  }

  void statement(const Store& store) {
    const std::string target = element(store.buffer, store.index);
    const std::string value = whole(store.value);
    const bool labelled = !anonymous_ && store.stage != name(store.buffer.node(), store.buffer.name());
    line(fmt::format("{}{} = {}{}", labelled ? store.stage + ": " : "", target, value,
                     store.initial.defined() ? " from " + print(store.initial) : ""));
  }

  void statement(const If& branch) {
    line("if " + whole(branch.condition));
    block(branch.body);
    if (branch.otherwise.empty()) return;
    line("else");
    block(branch.otherwise);
  }

  void statement(const While& repeat) {
    line("while " + whole(repeat.condition));
    block(repeat.body);
  }

  void statement(const Check& check) {
    const std::string condition = whole(check.condition);
    line(fmt::format("check {} else \"{}\"{}", condition, check.message,
                     check.numbers.empty() ? "" : " with " + list(check.numbers)));
  }

  void statement(const Barrier& /*barrier*/) { line("barrier"); }

  // Names the computed values that `expr` uses more than once, which would otherwise double the text at each
  // level.
  std::string whole(const Expr& expr) {
    std::unordered_map<Expr, int, ExprHash, ExprEqual> users;
    Exprs distinct;
    visit(expr, [&](const Expr& node) {
      if (!users.emplace(node, 0).second) return;
      distinct.push_back(node);
      for (const Expr& operand : node->operands) ++users[operand];
    });
    std::vector<std::string> definitions;
    for (const Expr& node : distinct) {
      if (users[node] < 2 || !node->reads_memory || node->op == Op::kLoad) continue;
      const std::string label = fmt::format("${}", definitions.size());
      definitions.push_back(label + " = " + print(node));
      shared_[node] = label;
    }
    const std::string text = print(expr);
    shared_.clear();
    return definitions.empty() ? text : text + " where " + join(definitions, ", ");
  }

  std::string list(const Exprs& exprs) {
    std::vector<std::string> parts;
    for (const Expr& expr : exprs) parts.push_back(print(expr));
    return join(parts, ", ");
  }

  std::string element(const Buffer& buffer, const Exprs& index) {
    const std::string array = name(buffer.node(), buffer.name());
    return array + "[" + list(index) + "]";
  }

  std::string declaration(const Buffer& buffer) {
    return fmt::format("{}: {}[{}]", name(buffer.node(), buffer.name()), name_of(buffer.dtype()),
                       list(buffer.dims()));
  }

  std::string name(const void* thing, const std::string& wanted) {
    if (const auto found = names_.find(thing); found != names_.end()) return found->second;
    std::string chosen = anonymous_ ? fmt::format("%{}", taken_.size()) : wanted;
    for (int copy = 2; !taken_.insert(chosen).second; ++copy) chosen = fmt::format("{}_{}", wanted, copy);
    return names_[thing] = chosen;
  }

  void line(const std::string& content) { text_ += std::string(size_t{2} * depth_, ' ') + content + "\n"; }

  bool anonymous_;
  int depth_ = 0;
  std::string text_;
  std::map<const void*, std::string> names_;
  std::set<std::string> taken_;
  std::unordered_map<Expr, std::string, ExprHash, ExprEqual> shared_;
};

}  // namespace

std::string to_string(const Expr& expr) { return Printer(false).print(expr); }
std::string to_string(const Kernel& kernel) { return Printer(false).print(kernel); }
std::string to_anonymous_string(const Kernel& kernel) { return Printer(true).print(kernel); }

}  // namespace vtakit::kernel
