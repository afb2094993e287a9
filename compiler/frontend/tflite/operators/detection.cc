// Non-maximum suppression, alone and as the last step of an SSD.
#include <cmath>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

// Rows of batch, class and box, each class's best first. `boxes` is [box][4], and `scores` [class][box].
Name suppress(Call& call, const Name& boxes, const Name& scores, const Texts& count_overlap_and_score) {
  Texts inputs{call.unsqueeze(boxes, 0), call.unsqueeze(scores, 0)};
  inputs.insert(inputs.end(), count_overlap_and_score.begin(), count_overlap_and_score.end());
  return call.add("NonMaxSuppression", inputs);
}

// Appends zeros to a list whose length only the run knows.
Name filled_up(Call& call, const Name& values, DType dtype, const Name& count) {
  const Name zeros = call.add("Expand", {call.scalar(0, dtype), count});
  const Name both = call.concat({call.cast(call.reshape(values, {-1}), dtype), zeros}, 0);
  return call.add("Reshape", {call.add("Slice", {both, call.ints({0}), count}), count});
}

// V5 also takes the sigma of soft suppression, and gives the scores.
void non_max_suppression(Call& call) {
  const bool gives_scores = call.has(5);
  if (gives_scores) {
    const std::optional<Tensor>& sigma = call.value(5).constant();
    require(sigma && sigma->count() == 1 && sigma->as_double(0) == 0, "soft suppression is not supported");
  }
  const Name most = call.reshape(call.indices(2), {1});
  const Name rows =
      suppress(call, call.real(0), call.unsqueeze(call.real(1), 0), {most, call.real(3), call.real(4)});
  const Name kept = call.pick(rows, 1, 2);
  call.give_stored(filled_up(call, kept, DType::kInt32, most));
  if (gives_scores)
    call.give_stored(filled_up(call, call.add("Gather", {call.real(1), kept}), DType::kFloat32, most), {}, 1);
  call.give_stored(call.cast(call.add("Size", {kept}), DType::kInt32), {}, gives_scores ? 2 : 1);
}

// Its inputs are each anchor's offsets and class scores, and the anchors. Its outputs are the boxes, classes
// and scores of the best detections, and their number.
class SsdPostProcess {
 public:
  explicit SsdPostProcess(Call& call)
      : call_(call),
        classes_(call.option("num_classes")),
        most_(call.option("max_detections")),
        classes_per_box_(call.option("max_classes_per_detection")) {
    constexpr int64_t kMaxDetections = 1 << 20;
    require(classes_ > 0 && most_ > 0 && classes_per_box_ > 0 && most_ * classes_per_box_ <= kMaxDetections,
            "it asks for {} detections with {} of {} classes each", most_, classes_per_box_, classes_);
    boxes_ = decoded_boxes();
    // A first column, for the background, is left out.
    scores_ = call.slice(only_image(1), 1, -classes_, INT64_MAX);
  }

  void translate() {
    const Detections found = call_.option("use_regular_nms") != 0 ? for_each_class() : for_best_classes();
    const int64_t rows = most_ * classes_per_box_;
    const auto give = [&](size_t output, const Name& values, const Ints& shape) {
      const Name list = filled_up(call_, values, DType::kFloat32, call_.ints({element_count(shape)}));
      call_.give_stored(call_.reshape(list, shape), {}, output);
    };
    give(0, call_.add("Gather", {boxes_, found.anchors}), {1, rows, 4});
    give(1, found.classes, {1, rows});
    give(2, found.scores, {1, rows});
    call_.give_stored(call_.cast(call_.sizes(found.anchors, 0, 1), DType::kFloat32), {}, 3);
  }

 private:
  struct Detections {
    Name anchors;
    Name classes;
    Name scores;
  };

  Name only_image(size_t input) { return call_.add("Squeeze", {call_.real(input), call_.ints({0})}); }

  // Offsets and anchors are y, x, height and width. A box is its two corners.
  Name decoded_boxes() {
    const auto pair = [&](const Name& rows, int64_t first) { return call_.slice(rows, 1, first, first + 2); };
    std::vector<float> scales;
    for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"})
      scales.push_back(static_cast<float>(call_.real_option(name)));
    const Name offsets =
        call_.add("Div", {call_.slice(only_image(0), 1, 0, 4), call_.constant(Tensor::of({4}, scales))});
    const Name anchors = call_.real(2);
    const Name centres =
        call_.add("Add", {call_.add("Mul", {pair(offsets, 0), pair(anchors, 2)}), pair(anchors, 0)});
    const Name sizes = call_.add("Mul", {call_.add("Exp", {pair(offsets, 2)}), pair(anchors, 2)});
    const Name halves = call_.add("Mul", {sizes, call_.scalar(0.5)});
    return call_.concat({call_.add("Sub", {centres, halves}), call_.add("Add", {centres, halves})}, 1);
  }

  // TFLite keeps a score that equals the threshold, and ONNX only higher ones.
  Name survivors(const Name& scores, int64_t most) {
    const float below =
        std::nextafter(static_cast<float>(call_.real_option("nms_score_threshold")), -INFINITY);
    return suppress(
        call_, boxes_, call_.transpose(scores, {1, 0}),
        {call_.ints({most}), call_.scalar(call_.real_option("nms_iou_threshold")), call_.scalar(below)});
  }

  Detections for_each_class() {
    const Name rows = survivors(scores_, call_.operation().options.integer("detections_per_class", 100));
    const Name anchors = call_.pick(rows, 1, 2);
    const Name classes = call_.pick(rows, 1, 1);
    const Name scores = call_.add("GatherND", {scores_, call_.slice(rows, 1, 2, 0, -1)});
    const Name count = call_.add("Min", {call_.sizes(scores, 0), call_.ints({most_})});
    const Texts best = call_.add({.op = "TopK", .inputs = {scores, count}}, 2);
    return {call_.add("Gather", {anchors, best[1]}), call_.add("Gather", {classes, best[1]}), best[0]};
  }

  // Boxes compete by their best scores, whatever their classes.
  Detections for_best_classes() {
    require(classes_per_box_ <= classes_, "it asks for {} of {} classes", classes_per_box_, classes_);
    const Name anchors =
        call_.pick(survivors(call_.add("ReduceMax", {scores_, call_.ints({1})}), most_), 1, 2);
    const Name scores = call_.add("Gather", {scores_, anchors});
    const Texts best = call_.add({.op = "TopK", .inputs = {scores, call_.ints({classes_per_box_})}}, 2);
    return {call_.add("Tile", {call_.unsqueeze(anchors, 1), call_.ints({1, classes_per_box_})}), best[1],
            best[0]};
  }

  Call& call_;
  int64_t classes_;
  int64_t most_;
  int64_t classes_per_box_;
  Name boxes_;   // [anchor][4]
  Name scores_;  // [anchor][class]
};

void ssd_post_process(Call& call) { SsdPostProcess(call).translate(); }

constexpr Translation kDetection[] = {
    {"NON_MAX_SUPPRESSION_V4", non_max_suppression},
    {"NON_MAX_SUPPRESSION_V5", non_max_suppression},
    {"TFLite_Detection_PostProcess", ssd_post_process},
};

}  // namespace

Translations detection_translations() { return kDetection; }

}  // namespace vtakit::tflite
