// Convolutions vectorise over channels, so they want channels side by side in memory. No operator knows of
// this: buffers' axes are permuted under the kernels, and a kernel at the border transposes as it reads or
// writes.
#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/host/cpu/rules.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"

namespace vtakit::codegen {
namespace {

using kernel::Buffer;
using kernel::Expr;
using kernel::Exprs;

// A tensor seen as [any][channels][pixels] is stored as [any][pixels][channels]. Counts, unlike axis numbers,
// mean the same under every shape that a view gives it.
struct Layout {
  int64_t channels;
  int64_t pixels;
};

struct AxisRange {
  int64_t begin;
  int64_t end;
};

int64_t count_between(const Buffer& buffer, int64_t begin, int64_t end) {
  return product(Exprs(buffer.dims().begin() + begin, buffer.dims().begin() + end)).as_int();
}

bool is_static(const Buffer& buffer) { return std::ranges::all_of(buffer.dims(), &Expr::is_constant); }

std::optional<Layout> with_last(const Buffer& buffer, AxisRange axes) {
  if (!is_static(buffer)) return {};
  const Layout layout{count_between(buffer, axes.begin, axes.end),
                      count_between(buffer, axes.end, buffer.rank())};
  return layout.channels > 1 && layout.pixels > 1 ? std::optional(layout) : std::nullopt;
}

// None, if the shape cuts across the layout's parts.
std::optional<AxisRange> channel_axes(const Buffer& buffer, Layout layout) {
  if (!is_static(buffer)) return {};
  AxisRange axes{buffer.rank(), buffer.rank()};
  while (axes.end > 0 && count_between(buffer, axes.end, buffer.rank()) < layout.pixels) --axes.end;
  axes.begin = axes.end;
  while (axes.begin > 0 && count_between(buffer, axes.begin, axes.end) < layout.channels) --axes.begin;
  const bool fits = count_between(buffer, axes.end, buffer.rank()) == layout.pixels &&
                    count_between(buffer, axes.begin, axes.end) == layout.channels;
  return fits ? std::optional(axes) : std::nullopt;
}

bool share_a_variable(const Expr& a, const Expr& b) {
  bool shared = false;
  visit(a, [&](const Expr& node) { shared |= node->op == kernel::Op::kVariable && uses(b, node); });
  return shared;
}

// Whether the stage multiplies by constants that differ between channels, and are the same across an image.
bool is_convolution(const Nest& nest, const std::vector<Buffer>& constants) {
  const Exprs& index = nest.store.index;
  if (!nest.store.initial.defined() || index.size() < 3) return false;
  return std::ranges::any_of(nest.loads(), [&](const Expr& load) {
    const auto is_reused = [&](const Expr& position) {
      return !position.is_constant() && !share_a_variable(position, load);
    };
    return contains(constants, load->buffer) && share_a_variable(index[1], load) &&
           std::any_of(index.begin() + 2, index.end(), is_reused);
  });
}

// The layout in which `store` writes contiguously what `load` reads contiguously.
std::optional<Layout> matching_layout(const kernel::Store& store, const Expr& load, AxisRange read) {
  AxisRange written{store.buffer.rank(), 0};
  for (int64_t axis = 0; axis < store.buffer.rank(); ++axis) {
    const auto feeds = [&](const Expr& position) { return share_a_variable(store.index[axis], position); };
    if (std::any_of(load->operands.begin() + read.begin, load->operands.begin() + read.end, feeds)) {
      written = {std::min(written.begin, axis), axis + 1};
    }
  }
  return written.begin < written.end ? with_last(store.buffer, written) : std::nullopt;
}

using Layouts = std::map<const kernel::BufferNode*, Layout>;

// Adds to the inputs' layouts those that suit the kernel's other buffers.
void propose(const kernel::Kernel& kernel, const std::vector<Buffer>& constants, Layouts& layouts) {
  const auto offer = [&](const Buffer& buffer, std::optional<Layout> layout) {
    if (layout) layouts.emplace(buffer.node(), *layout);
  };
  for (const Nest& nest : nests_in(kernel)) {
    const kernel::Store& store = nest.store;
    const bool convolves = is_convolution(nest, constants);
    if (convolves) offer(store.buffer, with_last(store.buffer, {1, 2}));
    for (const Expr& load : nest.loads()) {
      const Buffer& source = load->buffer;
      if (convolves && contains(kernel.temporaries, source) && source.rank() > 2 &&
          same(load->operands[1], store.index[1])) {
        offer(source, with_last(source, {1, 2}));
      }
      const auto known = layouts.find(source.node());
      if (!convolves && known != layouts.end())
        offer(store.buffer, matching_layout(store, load, *channel_axes(source, known->second)));
    }
  }
}

void apply_layout(kernel::Kernel& kernel, const Buffer& buffer, Layout layout) {
  const AxisRange axes = *channel_axes(buffer, layout);
  std::vector<int64_t> order(buffer.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axes.begin, order.begin() + axes.end, order.end());
  permute_axes(kernel, buffer, order);
}

// The parameters of a call, each with its value.
std::vector<std::pair<Buffer, int>> arguments_of(const Call& call) {
  std::vector<std::pair<Buffer, int>> arguments;
  for (size_t i = 0; i < call.inputs.size(); ++i)
    arguments.emplace_back(call.kernel.inputs[i], call.inputs[i]);
  for (size_t i = 0; i < call.outputs.size(); ++i)
    arguments.emplace_back(call.kernel.outputs[i], call.outputs[i]);
  return arguments;
}

}  // namespace

void choose_layouts(std::vector<Call>& calls, const std::vector<Value>& values) {
  std::vector<std::vector<Buffer>> views(values.size());
  for (const Call& call : calls) {
    for (const auto& [buffer, value] : arguments_of(call)) views[value].push_back(buffer);
  }
  std::vector<std::optional<Layout>> chosen(values.size());
  std::vector<bool> settled(values.size());
  for (Call& call : calls) {
    Layouts layouts;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      settled[call.inputs[i]] = true;
      if (chosen[call.inputs[i]]) layouts.emplace(call.kernel.inputs[i].node(), *chosen[call.inputs[i]]);
    }
    propose(call.kernel, constants_of(call, values), layouts);

    for (const auto& [buffer, value] : arguments_of(call)) {
      const auto wanted = layouts.find(buffer.node());
      const auto can_show = [&](const Buffer& view) {
        return channel_axes(view, wanted->second).has_value();
      };
      if (!settled[value] && values[value].free_layout && wanted != layouts.end() &&
          std::ranges::all_of(views[value], can_show)) {
        chosen[value] = wanted->second;
      }
      settled[value] = true;
      if (chosen[value]) apply_layout(call.kernel, buffer, *chosen[value]);
    }
    for (const Buffer& temporary : std::vector(call.kernel.temporaries)) {
      if (const auto wanted = layouts.find(temporary.node()); wanted != layouts.end())
        apply_layout(call.kernel, temporary, wanted->second);
    }
  }
}

}  // namespace vtakit::codegen
