#include "compiler/pipeline/independence.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/ops/operators.h"

namespace vtakit {
namespace {

using kernel::Buffer;
using kernel::BufferNode;
using kernel::Expr;
using kernel::ExprNode;
using kernel::Exprs;

// For each buffer that depends on the samples, the axis along which they lie.
using SampleAxes = std::map<const BufferNode*, int64_t>;
using Buffers = std::set<const BufferNode*>;

// All that one outermost loop nest does.
struct Nest {
  struct Access {
    Buffer buffer;
    Exprs index;
    bool is_store;
    std::vector<const kernel::Loop*> loops;  // Those around it.
  };

  std::vector<Access> accesses;
  std::map<const ExprNode*, int> mentions;  // Of each variable.

  void add(const kernel::Stmt& stmt);

 private:
  void add(const kernel::Body& body) {
    for (const kernel::Stmt& stmt : body) add(stmt);
  }
  void add(const Expr& expr);

  std::vector<const kernel::Loop*> open_loops_;
  std::set<const ExprNode*> visited_;  // Expressions share their parts.
};

void Nest::add(const kernel::Stmt& stmt) {
  visited_.clear();
  if (const auto* loop = std::get_if<kernel::Loop>(&stmt)) {
    add(loop->extent);
    open_loops_.push_back(loop);
    add(loop->body);
    open_loops_.pop_back();
  } else if (const auto* store = std::get_if<kernel::Store>(&stmt)) {
    accesses.push_back({store->buffer, store->index, true, open_loops_});
    for (const Expr& index : store->index) add(index);
    add(store->value);
    add(store->initial);
  } else if (const auto* branch = std::get_if<kernel::If>(&stmt)) {
    add(branch->condition);
    add(branch->body);
    add(branch->otherwise);
  } else if (const auto* repeat = std::get_if<kernel::While>(&stmt)) {
    add(repeat->condition);
    add(repeat->body);
  } else {
    add(std::get<kernel::Check>(stmt).condition);
  }
}

void Nest::add(const Expr& expr) {
  if (!expr.defined()) return;
  if (expr->op == kernel::Op::kVariable) ++mentions[expr.node()];
  if (!visited_.insert(expr.node()).second) return;
  if (expr->op == kernel::Op::kLoad) accesses.push_back({expr->buffer, expr->operands, false, open_loops_});
  for (const Expr& operand : expr->operands) add(operand);
}

// The loop, free to run in any order, whose variable is the access's index along `axis`.
const kernel::Loop* loop_along(const Nest::Access& access, int64_t axis) {
  for (const kernel::Loop* loop : access.loops) {
    if (loop->var.node() == access.index[axis].node() && loop->role == kernel::Role::kSpatial) return loop;
  }
  return nullptr;
}

bool is_private_to(const kernel::Loop* owner, const Nest::Access& access) {
  return std::any_of(
      std::ranges::find(access.loops, owner), access.loops.end(),
      [&](const kernel::Loop* loop) { return std::ranges::count(loop->locals, access.buffer) > 0; });
}

// Whether one loop walks the samples, and its variable does nothing but pick the same sample from every
// buffer that has them. Records the sample axes of the buffers that the nest writes, and of those that it
// reads by sample from among the ones that the kernel has `written`.
bool keeps_samples_apart(const Nest& nest, const Buffers& written, SampleAxes& axes) {
  const auto has_samples = [&](const Nest::Access& access) { return axes.contains(access.buffer.node()); };
  const auto first = std::ranges::find_if(nest.accesses, has_samples);
  if (first == nest.accesses.end()) return true;
  const kernel::Loop* walker = loop_along(*first, axes[first->buffer.node()]);
  if (walker == nullptr) return false;

  for (const Nest::Access& access : nest.accesses) {
    if (!written.contains(access.buffer.node()) || is_private_to(walker, access)) continue;
    const auto axis = std::ranges::find(access.index, walker->var.node(), &Expr::node);
    if (axis != access.index.end()) {
      axes.try_emplace(access.buffer.node(), axis - access.index.begin());
    } else if (access.is_store) {
      return false;
    }
  }
  int picks = 0;
  for (const Nest::Access& access : nest.accesses) {
    if (!has_samples(access)) continue;
    const int64_t axis = axes[access.buffer.node()];
    if (loop_along(access, axis) != walker || !same(walker->extent, access.buffer.dim(axis))) return false;
    ++picks;
  }
  return picks == nest.mentions.at(walker->var.node());
}

// A loop that does not walk the samples, such as one over time, may hold several that do.
bool keeps_samples_apart(const kernel::Stmt& stmt, const Buffers& written, SampleAxes& axes) {
  Nest nest;
  nest.add(stmt);
  if (SampleAxes found = axes; keeps_samples_apart(nest, written, found)) {
    axes = std::move(found);
    return true;
  }
  const auto* loop = std::get_if<kernel::Loop>(&stmt);
  return loop != nullptr && loop->extent.is_constant() &&
         std::ranges::all_of(loop->body, [&](const kernel::Stmt& inner) {
           return keeps_samples_apart(inner, written, axes);
         });
}

int64_t count_before(const Shape& shape, int64_t axis) { return element_count(std::span(shape).first(axis)); }

// Walks both graphs in step. A value is either the same in both, or holds the samples along one axis.
class Prover {
 public:
  Prover(const Graph& one, const Graph& all) : one_(one), all_(all), axes_(all.values.size()) {}

  bool prove() {
    for (size_t i = 0; i < all_.inputs.size(); ++i) {
      const Shape& shape = all_.type(all_.inputs[i]).shape;
      const Shape& part = one_.type(one_.inputs[i]).shape;
      if (shape == part) continue;
      if (samples_ != 0 && samples_ != shape[0] / part[0]) return false;
      samples_ = shape[0] / part[0];
      axes_[all_.inputs[i]] = 0;
    }
    return std::ranges::equal(one_.nodes, all_.nodes,
                              [&](const Node& a, const Node& b) { return follow(a, b); }) &&
           std::ranges::all_of(all_.outputs, [&](ValueId id) { return axes_[id] == 0; });
  }

 private:
  bool follow(const Node& of_one, const Node& node) {
    if (of_one.op != node.op || !node.subgraphs.empty() || of_one.inputs.size() != node.inputs.size())
      return false;
    for (size_t i = 0; i < node.inputs.size(); ++i) find_repeats(of_one.inputs[i], node.inputs[i]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!find_axis(one_.type(of_one.outputs.at(i)), node.outputs[i])) return false;
    }
    if (node.op == "Slice" && limits_samples(of_one, node)) return false;
    return ops::is_view(node) ? follow_view(of_one, node) : follow_kernel(of_one, node);
  }

  // x[:5] and x[-5:] keep all of a few samples, and so would pass, but not all of many.
  bool limits_samples(const Node& of_one, const Node& slice) const {
    const std::optional<int64_t> axis = axes_[slice.inputs[0]];
    if (!axis) return false;
    const auto list = [](const Graph& graph, const Node& node, size_t input) {
      return node.input(input) == kNoValue ? nullptr : graph.constant(node.input(input));
    };
    const Tensor* axes = list(all_, slice, 3);
    const int64_t rank = all_.type(slice.inputs[0]).rank();
    for (const size_t input : {1, 2}) {
      const Tensor* few = list(one_, of_one, input);
      const Tensor* many = list(all_, slice, input);
      if (few == nullptr || many == nullptr || few->count() != many->count()) return true;
      for (int64_t k = 0; k < many->count(); ++k) {
        if (((axes == nullptr ? k : axes->as_int(k)) + rank) % rank != *axis) continue;
        const int64_t bound = many->as_int(k);
        const bool is_open = bound == 0 || bound <= -INT32_MAX || bound >= INT32_MAX;
        if (!is_open && bound == few->as_int(k)) return true;
      }
    }
    return false;
  }

  // The samples can only lie along the axis that grew with their number.
  bool find_axis(TensorType type, ValueId id) {
    const TensorType& grown = all_.type(id);
    if (!grown.is_static() || type.rank() != grown.rank()) return false;
    if (type == grown) return true;
    axes_[id] = std::ranges::mismatch(type.shape, grown.shape).in1 - type.shape.begin();
    type.shape.at(*axes_[id]) *= samples_;
    return type == grown;
  }

  // A constant that was repeated for each sample, such as a first state or a class token, holds samples too.
  void find_repeats(ValueId of_one, ValueId id) {
    if (id == kNoValue || of_one == kNoValue || axes_[id]) return;
    const Tensor* once = one_.constant(of_one);
    const Tensor* repeated = all_.constant(id);
    if (once == nullptr || repeated == nullptr || once->count() == 0) return;
    const auto repeats_along = [&](int64_t axis) {
      const size_t run_bytes = once->bytes().size() / count_before(once->shape(), axis);
      for (size_t run = 0; run * run_bytes < repeated->bytes().size(); ++run) {
        if (!std::ranges::equal(repeated->bytes().subspan(run * run_bytes, run_bytes),
                                once->bytes().subspan(run / samples_ * run_bytes, run_bytes)))
          return false;
      }
      return true;
    };
    if (!find_axis(one_.type(of_one), id) || (axes_[id] && !repeats_along(*axes_[id]))) axes_[id].reset();
  }

  bool follow_view(const Node& of_one, const Node& node) const {
    const std::optional<int64_t> from = axes_[node.inputs[0]];
    const std::optional<int64_t> to = axes_[node.outputs[0]];
    if (!from || !to) return !from && !to && is_the_same(of_one.inputs[0], node.inputs[0]);
    return count_before(all_.type(node.inputs[0]).shape, *from) ==
           count_before(all_.type(node.outputs[0]).shape, *to);
  }

  bool follow_kernel(const Node& of_one, const Node& node) const {
    const kernel::Kernel kernel = ops::make_kernel(all_, node);
    SampleAxes axes;
    Buffers tainted;  // Constants that were folded from the number of samples.
    auto buffer = kernel.inputs.begin();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue) continue;
      if (axes_[id]) {
        axes[buffer->node()] = *axes_[id];
      } else if (!is_the_same(of_one.inputs[i], id)) {
        // A list of sizes is expected to differ, and then shows in the shapes.
        if (all_.type(id).dtype != DType::kInt64 || all_.type(id).rank() != 1) return false;
        tainted.insert(buffer->node());
      }
      ++buffer;
    }
    Nest whole;
    for (const kernel::Stmt& stmt : kernel.body) whole.add(stmt);
    Buffers written;
    for (const Nest::Access& access : whole.accesses) {
      if (tainted.contains(access.buffer.node())) return false;
      if (access.is_store) written.insert(access.buffer.node());
    }
    // Each buffer that turns out to hold samples has all its statements checked again.
    for (size_t known = 0; std::exchange(known, axes.size()) < axes.size();) {
      for (const kernel::Stmt& stmt : kernel.body) {
        if (!keeps_samples_apart(stmt, written, axes)) return false;
      }
    }
    return std::ranges::equal(kernel.outputs, node.outputs, [&](const Buffer& output, ValueId id) {
      return axes.contains(output.node()) ? axes_[id] == axes[output.node()] : !axes_[id];
    });
  }

  bool is_the_same(ValueId of_one, ValueId id) const {
    if (of_one == kNoValue || one_.type(of_one) != all_.type(id)) return false;
    const Tensor* a = one_.constant(of_one);
    const Tensor* b = all_.constant(id);
    return a == nullptr || b == nullptr ? a == b : std::ranges::equal(a->bytes(), b->bytes());
  }

  const Graph& one_;
  const Graph& all_;
  std::vector<std::optional<int64_t>> axes_;  // By value of `all_`.
  int64_t samples_ = 0;
};

}  // namespace

bool samples_are_independent(const Graph& one, const Graph& all) { return Prover(one, all).prove(); }

}  // namespace vtakit
