// 16-bit activations, alone and among 8-bit ones.
#include <set>

#include "compiler/vta/ir/reference.h"
#include "hardware/isa/counters.h"
#include "hardware/isa/encoding.h"
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::HasSubstr;

std::vector<Config> every_preset() { return {classic_config(), extended_config(), modern_config()}; }

std::vector<Config> configs_with_tables() {
  Config interpolating = classic_config();
  interpolating.extensions.interpolate = true;
  return {extended_config(), modern_config(), interpolating};
}

// What the host does besides converting, packing and unpacking.
std::vector<std::string> host_work(const Outcome& outcome) {
  const std::set<std::string> plumbing{"QuantizeLinear", "DequantizeLinear", "Pack", "Unpack"};
  std::vector<std::string> rows;
  for (const Row& row : outcome.placement.rows) {
    if (!row.is_accelerated() && !plumbing.contains(row.op)) rows.push_back(row.name + ": " + row.reason);
  }
  return rows;
}

struct Widths {
  DType input;
  DType output;
};

constexpr Widths kWidths[] = {{DType::kInt16, DType::kInt16},
                              {DType::kUint16, DType::kUint16},
                              {DType::kUint16, DType::kInt8},
                              {DType::kUint8, DType::kInt16}};

// Gives a real result from an input, which is already quantised. More inputs take the same type.
using Operator = ValueId (*)(Net&, ValueId);

Net net_of(Operator apply, const Widths& widths, const Shape& shape, double low, double high) {
  Net net(1, widths.input);
  const ValueId result = apply(net, net.input(shape, low, high));
  net.set_activations(widths.output);
  net.output(net.quantized(result));
  return net;
}

std::string trace_of(const char* name, const Widths& widths, const Config& config) {
  return fmt::format("{} from {} to {} on {}", name, name_of(widths.input), name_of(widths.output),
                     summarize(config));
}

TEST(WideTensors, PassThroughEveryKindOfLayer) {
  const std::pair<const char*, Operator> operators[] = {
      {"conv", [](Net& net, ValueId x) { return net.conv(x, 24, 3); }},
      {"depthwise", [](Net& net, ValueId x) { return net.conv(x, 20, 3, {{"group", int64_t{20}}}); }},
      {"transposed",
       [](Net& net, ValueId x) {
         return net.add("ConvTranspose", {x, net.weights({20, 8, 3, 3}, 1)}, {{"strides", Ints{2, 2}}});
       }},
      {"dense", [](Net& net, ValueId x) { return net.dense(net.add("Flatten", {x}), 10); }},
      {"matmul", [](Net& net, ValueId x) { return net.add("MatMul", {x, net.input({1, 20, 7, 18})}); }},
      {"max pool",
       [](Net& net, ValueId x) {
         return net.add("MaxPool", {x}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
       }},
      {"average pool",
       [](Net& net, ValueId x) {
         return net.add("AveragePool", {x}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
       }},
      {"mean", [](Net& net, ValueId x) { return net.add("GlobalAveragePool", {x}); }},
      {"add", [](Net& net, ValueId x) { return net.add("Add", {x, net.input(net.shape(x))}); }},
      {"residual", [](Net& net, ValueId x) { return net.add("Sub", {net.conv(x, 20, 1), x}); }},
      {"concat",
       [](Net& net, ValueId x) {
         net.set_activations(DType::kInt8);
         return net.add("Concat", {net.input({1, 5, 6, 7}), x}, {{"axis", int64_t{1}}});
       }},
      {"resize",
       [](Net& net, ValueId x) { return net.add("Resize", {x, kNoValue, net.floats({1, 1, 2, 2})}); }},
      {"pad", [](Net& net, ValueId x) { return net.add("Pad", {x, net.ints({0, 0, 1, 2, 0, 0, 2, 1})}); }},
      {"relu", [](Net& net, ValueId x) { return net.add("Relu", {x}); }},
      {"leaky relu", [](Net& net, ValueId x) { return net.add("LeakyRelu", {x}); }},
      {"factors", [](Net& net, ValueId x) { return net.add("Mul", {x, net.reals({20, 1, 1}, -2, 2)}); }},
  };
  for (const auto& [name, apply] : operators) {
    for (const Widths& widths : kWidths) {
      const Net net = net_of(apply, widths, {1, 20, 6, 7}, -1, 2);
      for (const Config& config : every_preset()) {
        SCOPED_TRACE(trace_of(name, widths, config));
        const Outcome outcome = run(net, config);
        EXPECT_THAT(host_work(outcome), testing::IsEmpty());
        EXPECT_LE(outcome.worst_steps(), is_16_bit(widths.output) ? steps(4) : steps(1));
      }
    }
  }
}

TEST(WideTensors, AreMovedWithoutError) {
  for (const Config& config : every_preset()) {
    Net net(1, DType::kUint16);
    const ValueId x = net.input({1, 20, 6, 7}, -1, 2);
    const ValueId pooled = net.add("MaxPool", {net.stored(x)}, {{"kernel_shape", Ints{2, 2}}});
    const ValueId padded =
        net.add("Pad", {pooled, net.ints({0, 0, 1, 1, 0, 0, 0, 0}), net.scalar(777, DType::kUint16)});
    net.output(net.dequantized_like(net.add("Concat", {padded, net.stored(x)}, {{"axis", int64_t{1}}}), x));
    const Outcome outcome = run(net, config);
    EXPECT_THAT(host_work(outcome), testing::IsEmpty());
    EXPECT_EQ(outcome.worst_steps(), 0);
  }
}

TEST(WideTensors, HaveSumsThatPass32Bits) {
  // Weights less their zero point average 127, and inputs 49,000, so 2,304 of them add up to 1.4e10.
  const WeightStyle positive{DType::kUint8, true, {0}};
  for (const Config& config : every_preset()) {
    Net net(1, DType::kInt16);
    const ValueId x = net.input({1, 256, 4, 4}, 1, 2);
    net.output(net.quantized(net.conv(x, 16, 3, {}, positive)));
    net.output(net.layer("GlobalAveragePool", {net.input({1, 2, 224, 224}, 1, 2)}));
    net.output(net.layer("MatMul", {net.input({5, 700}, 1, 2), net.input({700, 9}, 1, 2)}));
    const Outcome outcome = run(net, config, {.pins = {{"GlobalAveragePool1", "vta"}}});
    EXPECT_THAT(host_work(outcome), testing::IsEmpty());
    EXPECT_LE(outcome.worst_steps(), steps(3));
  }
}

TEST(WideFunctions, KeepTheirBoundOverNarrowAndWideRanges) {
  const std::pair<const char*, Operator> functions[] = {
      {"SiLU", [](Net& net, ValueId x) { return net.add("Mul", {x, net.add("Sigmoid", {x})}); }},
      {"HardSwish", [](Net& net, ValueId x) { return net.add("HardSwish", {x}); }},
      {"GELU", [](Net& net, ValueId x) { return net.add("Gelu", {x}); }},
      {"Sigmoid", [](Net& net, ValueId x) { return net.add("Sigmoid", {x}); }},
      {"Tanh", [](Net& net, ValueId x) { return net.add("Tanh", {x}); }},
  };
  for (const auto& [name, apply] : functions) {
    for (const Widths& widths : kWidths) {
      for (const double reach : {4.0, 23.0, 300.0}) {
        const Net net = net_of(apply, widths, {1, 16, 8, 8}, -1.3 * reach, reach);
        for (const Config& config : configs_with_tables()) {
          SCOPED_TRACE(fmt::format("{} up to {}", trace_of(name, widths, config), reach));
          const Outcome outcome = run(net, config);
          EXPECT_THAT(host_work(outcome), testing::IsEmpty());
          const int bound = is_8_bit(widths.input) ? 0 : is_8_bit(widths.output) ? 1 : 9;
          EXPECT_LE(outcome.worst_steps(), steps(bound));
        }
      }
    }
  }
}

TEST(WideFunctions, JoinTheLayerBeforeThemAndMaySaturate) {
  for (const Config& config : configs_with_tables()) {
    Net net(1, DType::kInt16);
    const ValueId sums = net.quantized(net.conv(net.input({1, 16, 8, 8}), 32, 3));
    net.output(net.quantized(net.add("HardSwish", {sums}), 0.6));
    const Outcome outcome = run(net, config);
    EXPECT_EQ(outcome.row("HardSwish1").fused_into, "Conv1");
    EXPECT_LE(outcome.worst_steps(), steps(16));
  }
}

TEST(WideFunctions, TakeASecondTableWhereOneIsTooCoarse) {
  // All 16 bits go to the dip below zero, where SiLU curves most.
  Net net(1, DType::kInt16);
  const ValueId x = net.input({1, 16, 8, 8}, -9, 0);
  net.output(net.layer("Mul", {x, net.add("Sigmoid", {x})}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_THAT(host_work(outcome), testing::IsEmpty());
  EXPECT_LE(outcome.worst_steps(), steps(9));
}

// The ALU's steps for each block of the result.
int64_t passes_of(const Outcome& outcome, const Config& config, int64_t blocks) {
  const accel::Program& program = outcome.placement.program;
  const accel::Launch& launch = program.launches.at(0);
  const Encoding encoding(config);
  const auto code =
      std::span(program.image)
          .subspan(launch.program_address, launch.instruction_count * encoding.instruction_bytes());
  return count_work(config, encoding.decode_program(code)).alu_steps / blocks;
}

TEST(WideFunctions, TakeTwoPassesOnModern) {
  for (const char* function : {"HardSwish", "Gelu", "Sigmoid"}) {
    Net net;
    const ValueId x = net.input({1, 16, 8, 8});
    net.set_activations(DType::kInt16);
    const ValueId sums = net.quantized(net.add("Conv", {x, net.weights({16, 16, 3, 3}, 0)}));
    net.output(net.layer(function, {sums}));
    EXPECT_EQ(passes_of(run(net, modern_config()), modern_config(), 6 * 6), 2) << function;
  }
}

TEST(WideFunctions, StayOnTheCpuWithTheReason) {
  Net net(1, DType::kInt16);
  net.output(net.layer("Sin", {net.input({4, 30}, -200, 200)}));
  EXPECT_THAT(run(net, extended_config()).row("Sin1").reason, HasSubstr("curves too much"));
  EXPECT_EQ(run(net, classic_config()).row("Sin1").missing_extension, "lookup");
}

TEST(WideTensors, ShowInTheReport) {
  Net net;
  const ValueId narrow = net.quantized(net.conv(net.input({1, 16, 4, 4}), 16, 3));
  net.set_activations(DType::kInt16);
  net.output(net.layer("Softmax", {net.quantized(net.conv(narrow, 16, 3))}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.row("Conv1").bits, 8);
  EXPECT_EQ(outcome.row("Conv2").bits, 16);
  EXPECT_EQ(outcome.row("Softmax1").bits, 0);
}

TEST(WideTensors, AreVerifiedToEightAndAHalfSteps) {
  const std::vector<accel::Activation> activations(2, {.type = accel::kInt16});
  const accel::Layer halve{"halve", accel::Concat{}, {{0, {0.5}}}, {accel::Quantize{{}, accel::kInt16}}, 1};
  // 1000 is 256 * 3 + 104 + 128, and 500 is 256 * 1 + 116 + 128.
  const auto verdict_for = [&](int8_t low) {
    const std::vector<std::vector<int8_t>> planes{{104, 3}, {low, 1}};
    return check_layer(classic_config(), activations, halve,
                       [&](accel::ActivationId id) { return std::span(planes[id]); });
  };
  EXPECT_EQ(verdict_for(116).worst.wide, 0);
  EXPECT_EQ(verdict_for(124).failure, std::nullopt);
  EXPECT_THAT(verdict_for(125).failure.value(), HasSubstr("holds 509, but the exact result is 500.000"));
}

}  // namespace
}  // namespace vtakit::placement
