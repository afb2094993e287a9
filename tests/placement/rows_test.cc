// Softmax and the norms. VTAKIT_PLACEMENT_CASES sets how many hostile cases are tried.
#include <cmath>
#include <set>

#include "compiler/vta/ir/reference.h"
#include "outcome.h"
#include "simulator/random/random_program.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

accel::Span integers_in(DType type) {
  const int64_t least = device_type(type).min() + storage_offset(type);
  return {least, least + device_type(type).count()};
}

// An input whose stored integers are the hardest for a row's statistics: no spread or hardly any, far from
// zero; lone outliers; the two ends of the range; and a crowd at any one distance from a peak.
ValueId hostile_input(Net& net, const Shape& shape, DType type, double scale) {
  random_programs::Dice& dice = net.dice();
  const auto [least, end] = integers_in(type);
  const int64_t most = end - 1;
  const int64_t length = shape.back();
  const auto any = [&, least = least] {
    return dice.pick({least, most, dice.between(least, most), dice.between(least, most)});
  };
  const auto any_distance = [&] { return dice.below(2 << dice.below(device_type(type).bits)); };
  const int64_t zero_point = dice.one_in(2) ? (least + end) / 2 : any();
  Tensor values(DType::kFloat32, shape);
  for (int64_t first = 0; first < values.count(); first += length) {
    const int64_t level = dice.one_in(8) ? zero_point : any();
    const auto spread = dice.pick<int64_t>({0, 0, 1, 3, any_distance()});
    std::vector<int64_t> row(length);
    for (int64_t& x : row) x = level + dice.between(-spread, spread);
    if (dice.one_in(8)) {
      for (int64_t& x : row) x = dice.pick({least, most});
    }
    for (auto outliers = dice.pick<int64_t>({0, 1, 1, 2, length / 2}); outliers > 0; --outliers)
      row[dice.below(length)] = dice.pick({level + 1, level + any_distance(), level + any_distance(), any()});
    for (int64_t i = 0; i < length; ++i)
      values.values<float>()[first + i] =
          static_cast<float>(scale * static_cast<double>(row[i] - zero_point));
  }
  net.set_activations(type);
  return net.quantized(net.real_input(values), scale, static_cast<int>(zero_point));
}

DType any_type(Net& net) {
  return net.dice().pick({DType::kInt8, DType::kUint8, DType::kInt16, DType::kUint16});
}

int64_t any_length(Net& net) {
  random_programs::Dice& dice = net.dice();
  return dice.pick<int64_t>(
      {dice.between(1, 20), dice.between(3, 300), dice.between(3, 300), dice.between(300, 5000)});
}

// The step of a type that spans some real range between these.
double any_scale(Net& net, DType type, double least_range, double most_range) {
  return std::exp(net.uniform(std::log(least_range), std::log(most_range))) /
         static_cast<double>(integers_in(type).size());
}

void output_between(Net& net, ValueId result, double low, double high) {
  const DType type = any_type(net);
  const accel::Span integers = integers_in(type);
  const double scale = (high - low) / static_cast<double>(integers.size());
  net.set_activations(type);
  net.output(net.quantized(result, scale, static_cast<int>(integers.begin + std::lround(-low / scale))));
}

Net hostile_softmax(uint64_t seed) {
  Net net(seed);
  const int64_t length = any_length(net);
  const int64_t queries = 2 + 6000 / (length + 50);
  const DType type = any_type(net);
  ValueId logits = hostile_input(net, {3, queries, length}, type, any_scale(net, type, 2, 300));
  if (net.dice().one_in(2)) {
    const DType mask_type = any_type(net);
    const Shape shape{net.dice().pick({1, 3}), net.dice().pick<int64_t>({1, queries}), length};
    logits =
        net.add("Add", {logits, hostile_input(net, shape, mask_type, any_scale(net, mask_type, 2, 1000))});
  }
  output_between(net, net.add("Softmax", {logits}), 0, net.dice().pick({1.0, 1.0, net.uniform(0.1, 1.5)}));
  return net;
}

Net hostile_norm(uint64_t seed) {
  Net net(seed);
  const int64_t length = any_length(net);
  const DType type = any_type(net);
  const ValueId x =
      hostile_input(net, {6 + 18000 / (length + 50), length}, type, any_scale(net, type, 1, 1000));
  const Attributes epsilon{{"epsilon", net.dice().pick({1e-30, 1e-12, 1e-6, 1e-5, 1e-2})}};
  std::vector<float> gains(length);
  for (float& gain : gains) gain = net.dice().one_in(10) ? 0 : static_cast<float>(net.uniform(-0.5, 2));
  const ValueId y =
      net.dice().one_in(3)
          ? net.add("RMSNormalization", {x, net.floats(gains)}, epsilon)
          : net.add("LayerNormalization", {x, net.floats(gains), net.reals({length}, -1, 1)}, epsilon);
  const double reach = net.dice().pick({3.0, 8.0, 2 * std::sqrt(length)});
  output_between(net, y, -reach, reach * net.uniform(0.5, 1));
  return net;
}

// With the extensions that rows need, and any others.
Config any_config_for_rows(uint64_t seed) {
  Config config = random_config(seed, {.max_log_batch = 2, .max_log_block = 6});
  config.extensions.reduce = config.extensions.requantize = config.extensions.interpolate = true;
  return config;
}

// Running a placement holds each element to the bound. The interpreter is no judge here: float32 loses the
// spread of a row that lies far from zero.
void check_hostile_cases(Net (*make)(uint64_t)) {
  const uint64_t cases = from_environment("VTAKIT_PLACEMENT_CASES", 40);
  uint64_t compared = 0;
  std::set<std::string> refusals;
  for (uint64_t seed = 0; seed < cases; ++seed) {
    const Net net = make(seed);
    const Config other = any_config_for_rows(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, summarize(other)));
    std::vector<Tensor> results;
    for (const Config& config : {modern_config(), other}) {
      const std::string error = error_of([&] {
        const Placement placement = simplify_and_place(net, config);
        const auto row = std::ranges::find_if(placement.rows, [](const Row& it) {
          return it.op == "Softmax" || it.op.ends_with("Normalization");
        });
        if (row->is_accelerated()) {
          results.push_back(execute(placement, config, net.inputs())[0]);
        } else if (!row->reason.starts_with("even its smallest tile")) {
          refusals.insert(fmt::format("seed {}: {}", seed, row->reason));
        }
      });
      EXPECT_EQ(error, "no error");
    }
    if (results.size() < 2) continue;
    EXPECT_TRUE(std::ranges::equal(results[0].bytes(), results[1].bytes()));
    ++compared;
  }
  EXPECT_GE(compared, cases / 2);
  EXPECT_THAT(refusals, testing::SizeIs(testing::Le(cases / 50)));
}

TEST(Rows, OfSoftmaxKeepTheBoundOnHostileInputsAndAnyConfig) { check_hostile_cases(hostile_softmax); }
TEST(Rows, OfNormsKeepTheBoundOnHostileInputsAndAnyConfig) { check_hostile_cases(hostile_norm); }

void expect_one_layer(const Net& net, const char* strategy) {
  const Outcome outcome = run(net, modern_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre(strategy));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Rows, OfSoftmaxAgreeWithTheInterpreterAlongAnyAxis) {
  for (const int64_t axis : {0, 1, -1}) {
    Net net(1, DType::kUint8);
    net.output(
        net.quantized(net.add("Softmax", {net.input({5, 21, 40}, -6, 6)}, {{"axis", axis}}), 1.0 / 256, 0));
    expect_one_layer(net, "softmax");
  }
}

TEST(Rows, OfSoftmaxTakeAFactorAndABroadcastMask) {
  for (const Shape& mask : {Shape{2, 1, 1, 19}, {7, 19}, {3, 7, 19}, {2, 1, 7, 19}, {2, 3, 7, 19}, {19}}) {
    SCOPED_TRACE(format_shape(mask));
    for (const bool is_constant : {false, true}) {
      Net net;
      const ValueId scores = net.add("Div", {net.input({2, 3, 7, 19}, -20, 20), net.scalar(8)});
      const ValueId bias =
          is_constant ? net.weights(mask, 0, {.per_channel = false}) : net.input(mask, -9, 0);
      net.output(net.layer("Softmax", {net.add("Add", {bias, scores})}));
      expect_one_layer(net, "softmax");
      const Outcome outcome = run(net, modern_config());
      EXPECT_EQ(outcome.row("Add1").fused_into, "Softmax1");
      EXPECT_EQ(outcome.row("Div1").fused_into, "Softmax1");
    }
  }
}

TEST(Rows, OfSoftmaxTakeSlicesOfWhatIsOnTheDevice) {
  Net net;
  const ValueId tokens = net.quantized(net.dense(net.input({3, 9, 20}), 48));
  const auto slice = [&](const Ints& begin, const Ints& end) {
    return net.add("Slice", {tokens, net.ints(begin), net.ints(end)});
  };
  const ValueId logits = net.add("Add", {slice({0, 1, 0}, {3, 6, 21}), slice({0, 3, 16}, {3, 8, 37})});
  net.output(tokens);
  net.output(net.layer("Softmax", {logits}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre("dense", "softmax"));
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Rows, OfSoftmaxLeaveAMaskThatIsPinnedToTheCpu) {
  Net net;
  net.output(net.layer("Softmax", {net.add("Add", {net.input({4, 9}), net.input({1, 9})})}));
  const Outcome outcome = run(net, modern_config(), {.pins = {{"Add1", "cpu"}}});
  EXPECT_EQ(outcome.row("Add1").device, DeviceKind::kCpu);
  EXPECT_THAT(outcome.row("Softmax1").reason, HasSubstr("pinned to the CPU"));
}

TEST(Rows, OfNormsAgreeWithTheInterpreter) {
  const std::function<ValueId(Net&, ValueId)> norms[] = {
      [](Net& n, ValueId x) {
        return n.add("LayerNormalization", {x, n.reals({24}, -2, 2), n.reals({24}, -1, 1)});
      },
      [](Net& n, ValueId x) {
        return n.add("LayerNormalization", {x, n.reals({5, 24}, 1, 2)}, {{"axis", 1}});
      },
      [](Net& n, ValueId x) { return n.add("LayerNormalization", {x, n.floats({3})}, {{"epsilon", 0.5}}); },
      [](Net& n, ValueId x) { return n.add("RMSNormalization", {x, n.reals({24}, -2, 2)}); },
      [](Net& n, ValueId x) { return n.add("LpNormalization", {x}, {{"axis", 1}}); },
  };
  for (const auto& norm : norms) {
    Net net(1, DType::kInt16);
    const ValueId x = net.input({7, 5, 24}, -1, 3);
    net.set_activations(DType::kInt8);
    net.output(net.quantized(norm(net, x)));
    expect_one_layer(net, "normalize");
  }
}

// A factor after a Softmax must not be taken for one before it. An epilogue's table shares TABLE with the
// core's.
TEST(Rows, TakeStagesAfterThem) {
  for (const char* op : {"Softmax", "LpNormalization"}) {
    Net net;
    const ValueId x = net.input({900, 40}, -3, 3);
    const ValueId scaled = net.quantized(net.add("Mul", {net.add(op, {x}), net.scalar(3)}));
    net.output(net.layer("Add", {net.layer("Tanh", {scaled}), x}));
    const Outcome outcome = run(net, modern_config());
    EXPECT_EQ(outcome.strategies().size(), 1);
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Rows, SayWhyTheyStayOnTheCpu) {
  const auto softmax_row = [](const Net& net, const Config& config) {
    return run(net, config).row("Softmax1");
  };
  Net plain;
  plain.output(plain.layer("Softmax", {plain.input({2, 3000})}));
  for (const ExtensionFlag extension :
       {&Extensions::reduce, &Extensions::requantize, &Extensions::interpolate}) {
    Config config = modern_config();
    config.extensions.*extension = false;
    EXPECT_EQ(softmax_row(plain, config).missing_extension, name_of(extension));
  }
  Config small = modern_config();
  small.log_acc_buff_size = 13;
  EXPECT_THAT(softmax_row(plain, small).reason, HasSubstr("elements of the ACC buffer"));

  Net across;
  across.output(across.layer("Softmax", {across.quantized(across.conv(across.input({1, 8, 4, 4}), 8, 1))}));
  EXPECT_THAT(softmax_row(across, modern_config()).reason, HasSubstr("does not hold the device's channels"));

  // The offset cancels all but the last digits of a result near 20.
  Net offset(1, DType::kInt16);
  const ValueId y =
      offset.add("LayerNormalization", {offset.input({4, 900}), offset.floats({1}), offset.floats({-20})});
  offset.output(offset.quantized(y, 1e-5, 0));
  EXPECT_THAT(run(offset, modern_config()).row("LayerNormalization1").reason,
              HasSubstr("where 32 are allowed"));
}

TEST(Rows, RefuseAScheduleThatCutsThem) {
  Net net;
  net.output(net.layer("Softmax", {net.input({30, 40})}));
  std::vector<accel::LayerChoice> choices = simplify_and_place(net, modern_config()).program.choices;
  const accel::Network network = simplify_and_place(net, modern_config()).network;
  choices[0].schedule->tile_blocks = 2;
  EXPECT_THAT(error_of([&] { accel::compile(modern_config(), network, {.choices = &choices}); }),
              HasSubstr("all of its blocks in one tile"));
}

TEST(Rows, AreVerifiedToOneStep) {
  const std::vector<accel::Activation> activations(2, {.channels = 3});
  const accel::Layer layer{
      .core = accel::Softmax{}, .inputs = {{0}}, .stages = {accel::Quantize{{0.01}}}, .output = 1};
  // A third is 33.3 steps.
  const auto holds = [&](int8_t stored) {
    const std::vector<int8_t> tensors[] = {{5, 5, 5}, {33, stored, 33}};
    return !accel::check_layer(modern_config(), activations, layer, [&](int id) {
              return std::span(tensors[id]);
            }).failure;
  };
  EXPECT_TRUE(holds(33));
  EXPECT_TRUE(holds(34));
  EXPECT_FALSE(holds(32));
  EXPECT_FALSE(holds(35));
}

}  // namespace
}  // namespace vtakit::placement
