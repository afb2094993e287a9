#include "compiler/vta/capabilities/movement.h"

#include <algorithm>
#include <map>

#include "compiler/ops/attribute_values.h"
#include "compiler/vta/capabilities/conditions.h"
#include "support/integers.h"

namespace vtakit::placement {
namespace {

// For each axis that changes.
using Positions = std::map<int64_t, Ints>;

Ints progression(int64_t first, int64_t step, int64_t count) {
  Ints positions;
  for (int64_t i = 0; i < count; ++i) positions.push_back(first + i * step);
  return positions;
}

Positions sliced(const Constants& constants, const Node& node, const Shape& from, const Shape& to) {
  const Ints starts = constants.ints(node.inputs[1]);
  const auto list = [&](int input, Ints otherwise) {
    return node.input(input) != kNoValue ? constants.ints(node.inputs[input]) : std::move(otherwise);
  };
  const Ints axes = list(3, ops::axes_from(0, std::ssize(starts)));
  const Ints steps = list(4, Ints(starts.size(), 1));
  Positions positions;
  for (size_t k = 0; k < starts.size(); ++k) {
    const int64_t axis = from_front(axes[k], std::ssize(from));
    const int64_t first = std::clamp<int64_t>(from_front(starts[k], from[axis]), 0, from[axis] - 1);
    positions[axis] = progression(first, steps[k], to[axis]);
  }
  return positions;
}

Positions split_off(const Constants& constants, const Node& node, const Shape& to, size_t output) {
  const int64_t axis = from_front(node.attributes.integer("axis", 0), std::ssize(to));
  int64_t first = 0;
  for (const ValueId earlier : std::span(node.outputs).first(output)) first += constants.shape(earlier)[axis];
  return {{axis, progression(first, 1, to[axis])}};
}

Positions gathered(const Constants& constants, const Node& node, const Shape& from) {
  refuse_unless(constants.contains(node.inputs[1]), "its indices are known only at run time");
  const int64_t axis = from_front(node.attributes.integer("axis", 0), std::ssize(from));
  Ints indices = constants.ints(node.inputs[1]);
  for (int64_t& index : indices) {
    index = from_front(index, from[axis]);
    refuse_unless(index >= 0 && index < from[axis], "one of its indices is out of range");
  }
  return {{axis, std::move(indices)}};
}

// Where a position that may lie outside an axis reads from.
int64_t position_within(const std::string& mode, int64_t position, int64_t size) {
  if (mode == "edge") return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : std::max<int64_t>(2 * (size - 1), 1);
  const int64_t phase = position - floor_div(position, period) * period;
  return phase < size ? phase : period - phase;
}

Positions padded(const Constants& constants, const Node& node, const Shape& from, const Shape& to) {
  const Ints before = padding_before(constants, node);
  const std::string mode = node.attributes.text("mode", "");
  Positions positions;
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    for (int64_t i = 0; from[axis] != to[axis] && i < to[axis]; ++i)
      positions[axis].push_back(position_within(mode, i - before[axis], from[axis]));
  }
  return positions;
}

Positions repeated(const Shape& from, const Shape& to) {
  Positions positions;
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    for (int64_t i = 0; from[axis] != to[axis] && i < to[axis]; ++i)
      positions[axis].push_back(i % from[axis]);
  }
  return positions;
}

}  // namespace

Transposition Transposition::inverse() const {
  Transposition result{Shape(sizes.size()), Ints(order.size())};
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    result.sizes[axis] = sizes[order[axis]];
    result.order[order[axis]] = axis;
  }
  return result;
}

Transposition transposition_of(const Graph& graph, const Node& node) {
  const Shape& x = graph.type(node.inputs[0]).shape;
  if (node.op == "Transpose") return {x, ops::permutation_in(std::ssize(x), node.attributes)};
  if (node.op != "DepthToSpace" && node.op != "SpaceToDepth") return {{element_count(x)}, {0}};

  const bool to_space = node.op == "DepthToSpace";
  const Shape& deep = to_space ? x : graph.type(node.outputs[0]).shape;
  const int64_t block = node.attributes.integer("blocksize");
  const int64_t channels = deep[1] / (block * block);
  const Transposition spreading =
      node.attributes.text("mode", "DCR") == "DCR"
          ? Transposition{{deep[0], block, block, channels, deep[2], deep[3]}, {0, 3, 4, 1, 5, 2}}
          : Transposition{{deep[0], channels, block, block, deep[2], deep[3]}, {0, 1, 4, 2, 5, 3}};
  return to_space ? spreading : spreading.inverse();
}

std::vector<Pick> picks_of(const Constants& constants, const Node& node, size_t output) {
  const auto has_elements = [&](ValueId id) {
    return id != kNoValue && constants.graph().type(id).is_static() && element_count(constants.shape(id)) > 0;
  };
  refuse_unless(has_elements(node.inputs[0]) && std::ranges::all_of(node.outputs, has_elements),
                "one of its results is empty, or has a size that is known only at run time");
  Shape from = constants.shape(node.inputs[0]);
  const Shape& to = constants.shape(node.outputs[output]);
  if (node.op == "Expand") from.insert(from.begin(), to.size() - from.size(), 1);
  Positions all = node.op == "Slice"    ? sliced(constants, node, from, to)
                  : node.op == "Split"  ? split_off(constants, node, to, output)
                  : node.op == "Gather" ? gathered(constants, node, from)
                  : node.op == "Pad"    ? padded(constants, node, from, to)
                                        : repeated(from, to);
  std::vector<Pick> picks;
  for (auto& [axis, positions] : all) {
    picks.push_back({from, axis, std::move(positions)});
    from[axis] = std::ssize(picks.back().positions);
  }
  return picks;
}

}  // namespace vtakit::placement
