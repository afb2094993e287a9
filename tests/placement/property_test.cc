// Random graphs on random configs agree with the interpreter. VTAKIT_PLACEMENT_CASES sets how many are tried,
// and VTAKIT_PLACEMENT_SEED the first one's seed.
#include <cmath>
#include <utility>

#include "outcome.h"
#include "simulator/random/random_program.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

// A chain of stages, each an operator and its element-wise followers. Each stage's result is an output, which
// the interpreter goes on from, so the bound on a difference only has to cover one stage.
class RandomNet {
 public:
  RandomNet(uint64_t seed, bool mixes_widths)
      : net_(seed, seed % 2 == 0 ? DType::kInt8 : DType::kUint8),
        dice_(net_.dice()),
        mixes_widths_(mixes_widths) {
    choose_type();
    x_ = net_.input({dice_.pick({1, 1, 1, 2, 3}), channels(), dice_.between(1, 9), dice_.between(1, 9)},
                    net_.uniform(-3, 0.5), net_.uniform(0.5, 3));
    for (int64_t stage = dice_.between(1, 3); stage > 0; --stage) add_stage();
  }

  const Net& net() const { return net_; }
  // For each output, in its steps.
  const std::vector<double>& bounds() const { return bounds_; }
  // For each output, how many its stage has.
  const std::vector<int>& roundings() const { return roundings_; }

 private:
  int64_t channels() { return dice_.one_in(4) ? dice_.between(17, 40) : dice_.between(1, 16); }
  Shape shape() const { return net_.shape(x_); }
  // For the next tensor to be quantised. Returns whether it has 16 bits.
  bool choose_type() {
    if (!mixes_widths_) return false;
    const DType type =
        dice_.pick({DType::kInt8, DType::kUint8, DType::kInt16, DType::kInt16, DType::kUint16});
    net_.set_activations(type);
    return is_16_bit(type);
  }

  ValueId other_input(const Shape& sizes) {
    choose_type();
    const double reach = net_.byte_step(x_) * net_.uniform(40, 400);
    return net_.input(sizes, -reach * net_.uniform(0, 1), reach);
  }

  void add_stage() {
    earlier_.push_back(x_);
    bound_ = 0;
    roundings_.push_back(0);
    follows_rows_ = dice_.one_in(6);
    x_ = follows_rows_ ? row_operator() : main_operator();
    // A table's input is quantised; the others may share their layer's rounding.
    for (int64_t followers = dice_.below(3); followers > 0; --followers) {
      const bool as_table = dice_.one_in(5);
      if (as_table || !dice_.one_in(3)) quantize();
      x_ = as_table ? smooth_function() : follower();
    }
    quantize();
    net_.output(x_);
    bounds_.push_back(bound_ / net_.step(x_));
  }

  // Some grids are coarse, some are clipped to a few bits, and some follow another at once.
  void quantize() {
    do {
      const double coverage = dice_.one_in(5)   ? net_.uniform(4, 40)
                              : dice_.one_in(3) ? net_.uniform(0.3, 2)
                                                : 1;
      const bool is_wide = choose_type();
      x_ = net_.quantized(x_, coverage);
      // Two roundings of nearby values differ by a step at most, and the accelerator's may be 1/32 off, or 8
      // in 16 bits.
      // The first after a Softmax or a norm may be a whole step off, or 32.
      const bool ends_rows = std::exchange(follows_rows_, false);
      bound_ += (is_wide ? (ends_rows ? 33 : 9.1) : (ends_rows ? 1.51 : 1.04)) * net_.step(x_);
      ++roundings_.back();
      if (dice_.one_in(8)) x_ = net_.narrowed(x_, static_cast<int>(dice_.between(2, 5)));
    } while (dice_.one_in(5));
  }

  WeightStyle weight_style() {
    const auto any = static_cast<int>(dice_.below(256));
    if (dice_.one_in(4)) return {DType::kUint8, dice_.one_in(2), {128, any}};
    return {DType::kInt8, !dice_.one_in(3), {dice_.one_in(6) ? any - 128 : 0}};
  }

  // One that fits the input, with padding smaller than the kernel.
  Attributes window(bool dilated) {
    Ints kernel(2);
    Ints strides(2);
    Ints dilations(2);
    Ints pads(4);
    for (const int axis : {0, 1}) {
      strides[axis] = dice_.pick({1, 1, 2, 3});
      kernel[axis] = dice_.between(1, 4);
      pads[axis] = dice_.below(kernel[axis]);
      pads[axis + 2] = dice_.below(kernel[axis]);
      const int64_t padded = shape()[axis + 2] + pads[axis] + pads[axis + 2];
      if (padded < kernel[axis]) pads[axis + 2] = kernel[axis] - 1;
      dilations[axis] = dilated && padded >= 2 * kernel[axis] ? dice_.between(1, 2) : 1;
    }
    return {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  }

  ValueId convolution(bool transposed) {
    const int64_t inputs = shape()[1];
    auto groups = dice_.pick<int64_t>({1, 1, 2, 3, inputs});
    if (inputs % groups != 0) groups = 1;
    const int64_t per_group =
        groups == inputs && groups > 1 ? dice_.pick({1, 1, 2}) : 1 + channels() / groups;
    Attributes attributes = window(true);
    attributes.set({"group", groups});
    if (transposed) attributes.set({"pads", Ints{0, 0, 0, 0}});
    const Ints kernel = attributes.ints("kernel_shape");
    const Shape filters = transposed ? Shape{inputs, per_group, kernel[0], kernel[1]}
                                     : Shape{groups * per_group, inputs / groups, kernel[0], kernel[1]};
    const ValueId weights = net_.weights(filters, transposed ? 1 : 0, weight_style());
    const double reach = 100 * net_.byte_step(x_);
    return net_.add(transposed ? "ConvTranspose" : "Conv",
                    {x_, weights, net_.reals({groups * per_group}, -reach, reach)}, attributes);
  }

  ValueId flattened_product() {
    const int64_t images = shape()[0];
    const ValueId flat = net_.add("Flatten", {x_});
    const ValueId y =
        net_.add("MatMul", {flat, net_.weights({net_.shape(flat)[1], channels()}, 1, weight_style())});
    return net_.add("Reshape", {y, net_.ints({images, -1, 1, 1})});
  }

  ValueId transposed() {
    Ints order{0, 1, 2, 3};
    const int64_t first = dice_.between(1, 3);
    std::swap(order[first], order[dice_.between(1, 3)]);
    return net_.add("Transpose", {x_}, {{"perm", order}});
  }

  // With another tensor, which is broadcast along some axes.
  ValueId pair() {
    Shape other = shape();
    for (int64_t& size : other) size = dice_.one_in(3) ? 1 : size;
    const ValueId second = other_input(other);
    const char* op = dice_.pick({"Mul", "Mul", "Add", "Sub"});
    return dice_.one_in(2) ? net_.add(op, {x_, second}) : net_.add(op, {second, x_});
  }

  ValueId resized() {
    const Ints sizes{shape()[0], shape()[1], dice_.between(1, 24), dice_.between(1, 24)};
    return net_.add(
        "Resize", {x_, kNoValue, kNoValue, net_.ints(sizes)},
        {{"mode", dice_.pick({"linear", "linear", "nearest"})},
         {"coordinate_transformation_mode", dice_.pick({"half_pixel", "align_corners", "asymmetric"})}});
  }

  ValueId main_operator() {
    if (dice_.one_in(8)) return pair();
    if (dice_.one_in(12)) return resized();
    if (dice_.one_in(16))
      return net_.add("MatMul", {x_, net_.add("Transpose", {x_}, {{"perm", Ints{0, 1, 3, 2}}})});
    Shape other = shape();
    const bool may_grow = element_count(other) < 2000;
    switch (dice_.below(may_grow ? 13 : 10)) {
      case 0: return net_.add("MaxPool", {x_}, window(false));
      case 1: {
        Attributes attributes = window(false);
        attributes.set({"count_include_pad", dice_.below(2)});
        return net_.add("AveragePool", {x_}, attributes);
      }
      case 2: return net_.add("GlobalAveragePool", {x_});
      case 3: return flattened_product();
      case 4: return net_.dense(transposed(), dice_.between(1, 9));
      case 5: return transposed();
      case 6:
        other = {other[0], other[1], other[3], dice_.between(1, 9)};
        return net_.add("MatMul", {x_, other_input(other)});
      case 10: return convolution(true);
      case 11: other[1] = channels(); return net_.add("Concat", {other_input(other), x_}, {{"axis", 1}});
      case 12:
        return net_.add("Resize",
                        {x_, kNoValue, net_.floats({1, 1, dice_.pick({1.F, 2.F}), dice_.pick({2.F, 3.F})})});
      default: return convolution(false);
    }
  }

  // Along the channels. A large epsilon keeps the interpreter's float32 accurate in a row of nearly equal
  // values.
  ValueId row_operator() {
    const int64_t length = shape()[1];
    if (dice_.one_in(2)) {
      const Shape mask{1, length, dice_.pick<int64_t>({1, shape()[2]}), 1};
      const ValueId logits = dice_.one_in(2) ? x_ : net_.add("Add", {x_, other_input(mask)});
      return net_.add("Softmax", {logits}, {{"axis", 1}});
    }
    const ValueId tokens = net_.add("Transpose", {x_}, {{"perm", Ints{0, 2, 3, 1}}});
    const Attributes epsilon{{"epsilon", std::pow(4 * net_.byte_step(x_), 2)}};
    const ValueId gains = net_.reals({length}, -1, 2);
    const ValueId y = dice_.one_in(2) ? net_.add("RMSNormalization", {tokens, gains}, epsilon)
                                      : net_.add("LayerNormalization",
                                                 {tokens, gains, net_.reals({length}, -1, 1)}, epsilon);
    return net_.add("Transpose", {y}, {{"perm", Ints{0, 3, 1, 2}}});
  }

  ValueId follower() {
    const double reach = 100 * net_.byte_step(x_);
    const Shape per_channel{shape()[1], 1, 1};
    switch (dice_.below(7)) {
      case 0: return net_.add("Relu", {x_});
      case 1:
        return net_.add("Clip",
                        {x_, net_.scalar(net_.uniform(-reach, 0)), net_.scalar(net_.uniform(0, reach))});
      case 2:
        return dice_.one_in(2) ? net_.add("LeakyRelu", {x_}, {{"alpha", net_.uniform(-0.3, 0.9)}})
                               : net_.add("PRelu", {x_, net_.reals(per_channel, -0.3, 0.9)});
      case 3:
        return net_.add("Add", {x_, net_.reals(dice_.one_in(2) ? per_channel : Shape{}, -reach, reach)});
      case 4: return net_.add("Mul", {net_.reals(dice_.one_in(2) ? per_channel : Shape{}, -1, 1), x_});
      default: {
        const ValueId skip = earlier_[dice_.below(std::ssize(earlier_))];
        const ValueId other = net_.shape(skip) == shape() ? skip : other_input(shape());
        const char* op = dice_.one_in(3) ? "Sub" : "Add";
        return dice_.one_in(2) ? net_.add(op, {x_, other}) : net_.add(op, {other, x_});
      }
    }
  }

  // Like the followers, it never widens a difference.
  ValueId smooth_function() { return net_.add(dice_.pick({"Sigmoid", "Tanh", "Abs", "Softsign"}), {x_}); }

  Net net_;
  random_programs::Dice& dice_;
  bool mixes_widths_;
  bool follows_rows_ = false;
  ValueId x_ = kNoValue;
  std::vector<ValueId> earlier_;
  double bound_ = 0;
  std::vector<double> bounds_;
  std::vector<int> roundings_;
};

void check_random_graphs(bool mixes_widths) {
  const uint64_t first = from_environment("VTAKIT_PLACEMENT_SEED", 0);
  const uint64_t cases = from_environment("VTAKIT_PLACEMENT_CASES", 150);
  uint64_t offloaded = 0;
  double share_far = 0;
  int chains = 0;
  for (uint64_t seed = first; seed < first + cases; ++seed) {
    const Config config = random_config(seed, {.max_log_batch = 2, .max_log_block = 6});
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, summarize(config)));
    const RandomNet random(seed, mixes_widths);
    Outcome outcome;
    const std::string error = error_of([&] { outcome = run(random.net(), config); });
    EXPECT_EQ(error, "no error") << to_string(random.net().graph());
    for (size_t k = 0; k < outcome.steps_apart.size(); ++k) {
      EXPECT_LE(outcome.steps_apart[k], random.bounds()[k]) << "output " << k << " of\n"
                                                            << to_string(random.net().graph());
      if (random.roundings()[k] == 1) continue;
      share_far += outcome.share_far[k];
      ++chains;
    }
    offloaded += outcome.launches() > 0 ? 1 : 0;
  }
  testing::Test::RecordProperty("offloaded", std::to_string(offloaded));
  EXPECT_GE(offloaded, cases * 8 / 10);
  if (mixes_widths) return;
  // The bounds above allow each rounding to go the other way, but only one that is near a tie may.
  testing::Test::RecordProperty("share_far", std::to_string(share_far / chains));
  EXPECT_LE(share_far, 0.005 * chains);
}

TEST(RandomGraphs, AgreeWithTheInterpreter) { check_random_graphs(false); }
TEST(RandomGraphs, OfMixedWidthsAgreeWithTheInterpreter) { check_random_graphs(true); }

}  // namespace
}  // namespace vtakit::placement
