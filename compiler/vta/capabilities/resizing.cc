#include "compiler/vta/capabilities/resizing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ops/builder.h"

namespace vtakit::placement {
namespace {

// The operator itself knows its many conventions: it turns the numbers 0, 1, 2... into the positions.
std::vector<double> resized_ramp(const Constants& constants, const Node& node, int64_t axis) {
  const int64_t rank = constants.graph().type(node.inputs[0]).rank();
  std::vector<double> ramp(constants.shape(node.inputs[0])[axis]);
  std::iota(ramp.begin(), ramp.end(), 0);

  Graph graph;
  Builder build(graph);
  Node line{.op = node.op,
            .inputs = {build.constant(Tensor::of({std::ssize(ramp)}, ramp)), kNoValue},
            .attributes = node.attributes};
  line.attributes.set({"axes", Ints{0}});
  if (node.input(2) == kNoValue) {
    line.inputs.insert(line.inputs.end(), {kNoValue, build.ints({constants.shape(node.outputs[0])[axis]})});
  } else {
    const std::vector<double> scales = constants.reals(node.inputs[2]).values;
    const Ints axes = node.attributes.ints("axes", {});
    float scale = axes.empty() ? static_cast<float>(scales[axis]) : 1;
    for (size_t k = 0; k < axes.size(); ++k) {
      if (from_front(axes[k], rank) == axis) scale = static_cast<float>(scales[k]);
    }
    line.inputs.push_back(build.constant(Tensor::of({1}, std::vector{scale})));
  }
  const Tensor* positions = graph.constant(build.folding().add(std::move(line), 1)[0]);
  refuse_unless(positions != nullptr, "its axis {} is too long", axis);
  const std::span<const double> values = positions->values<double>();
  return {values.begin(), values.end()};
}

// The least one that gives every position, or else the finest.
int64_t denominator_of(const std::vector<double>& positions) {
  for (int64_t denominator = 1; denominator < accel::Resample::kFinest; ++denominator) {
    const auto is_whole = [scale = static_cast<double>(denominator)](double position) {
      return std::abs(position - std::round(position * scale) / scale) < 0.1 / accel::Resample::kFinest;
    };
    if (std::ranges::all_of(positions, is_whole)) return denominator;
  }
  return accel::Resample::kFinest;
}

}  // namespace

accel::Resample::Line resized_line(const Constants& constants, const Node& node, int64_t axis) {
  const Attributes& attributes = node.attributes;
  refuse_unless(attributes.text("mode", "nearest") != "cubic",
                "it is cubic, but the accelerator resizes linearly");
  refuse_unless(attributes.text("coordinate_transformation_mode", "") != "tf_crop_and_resize", "it crops");
  refuse_unless(attributes.text("keep_aspect_ratio_policy", "stretch") == "stretch",
                "it keeps the aspect ratio");
  refuse_unless(!attributes.flag("antialias") ||
                    constants.shape(node.outputs[0])[axis] >= constants.shape(node.inputs[0])[axis],
                "it filters against aliasing");
  const std::vector<double> positions = resized_ramp(constants, node, axis);
  accel::Resample::Line line{.denominator = denominator_of(positions)};
  for (const double position : positions)
    line.sources.push_back(std::llround(position * static_cast<double>(line.denominator)));
  return line;
}

}  // namespace vtakit::placement
