// What the user can ask for: pins and verification.
#include "compiler/vta/stored/schema.h"
#include "compiler/vta/stored/verifier.h"
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using stored::Manifest;
using stored::parse_manifest;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Net small_network() {
  Net net;
  ValueId x = net.layer("Relu", {net.quantized(net.conv(net.input({1, 16, 4, 4}), 16, 3))});
  x = net.quantized(net.conv(x, 16, 3, {{"group", 16}}));
  net.output(net.layer("Softmax", {net.quantized(net.conv(x, 16, 1))}));
  return net;
}

Outcome run_with_pin(const std::string& layer, const std::string& pin) {
  return run(small_network(), extended_config(), {.pins = {{layer, pin}}});
}

TEST(Pins, CanKeepAConstantOnTheLeftAsAnActivation) {
  Net net;
  net.output(net.layer("MatMul", {net.weights({5, 19}, 0, {.per_channel = false}), net.input({19, 7})}));
  EXPECT_THAT(run(net, classic_config()).strategies(), ElementsAre("dense"));
  EXPECT_THAT(run(net, classic_config(), {.pins = {{"MatMul1", "matmul"}}}).strategies(),
              ElementsAre("matmul"));
}

TEST(Pins, MoveALayerToTheCpu) {
  const Outcome outcome = run_with_pin("Conv2", "cpu");
  EXPECT_EQ(outcome.row("Conv2").reason, "it is pinned to the CPU");
  EXPECT_EQ(outcome.launches(), 2);
  EXPECT_EQ(run_with_pin("Relu1", "cpu").row("Relu1").device, DeviceKind::kCpu);
}

TEST(Pins, ChooseAStrategy) {
  EXPECT_THAT(run_with_pin("Conv2", "vta").strategies(), ElementsAre("conv2d", "depthwise_vector", "conv2d"));
  EXPECT_THAT(run_with_pin("Conv2", "depthwise").strategies(), ElementsAre("conv2d", "depthwise", "conv2d"));
  EXPECT_EQ(run_with_pin("Relu1", "vta").row("Relu1").fused_into, "Conv1");
  EXPECT_EQ(run_with_pin("Relu1", "elementwise").row("Relu1").strategy, "elementwise");
}

TEST(Pins, ThatCannotBeMetAreErrors) {
  EXPECT_THAT(error_of([] { run_with_pin("Conv22", "cpu"); }),
              AllOf(HasSubstr("names no layer"), HasSubstr("'Conv2'")));
  EXPECT_THAT(error_of([] { run_with_pin("Conv2", "gpu"); }), HasSubstr("choose from cpu, vta, dense"));
  EXPECT_THAT(error_of([] { run_with_pin("Softmax1", "vta"); }),
              HasSubstr("cannot be met: the config lacks the reduce extension"));
  EXPECT_THAT(error_of([] { run_with_pin("Conv1", "max_pool"); }),
              AllOf(HasSubstr("Conv1"), HasSubstr("not a max pool")));
  EXPECT_THAT(error_of([] { run_with_pin("QuantizeLinear2", "dense"); }), HasSubstr("has no strategy"));
}

class Verification : public testing::Test {
 protected:
  std::string error(const Tampering& tampering = {}) const {
    return error_of([&] { execute(placement_, config_, net_.inputs(), tampering); });
  }

  Net net_ = small_network();
  Config config_ = classic_config();
  Placement placement_ = simplify_and_place(net_, config_);
};

TEST_F(Verification, CatchesOneCorruptedWeight) {
  ASSERT_EQ(error(), "no error");
  // The last layer's weights are one element of WGT, which the image holds in their own order.
  const Manifest manifest = parse_manifest(placement_.verify_section());
  const auto& conv = std::get<accel::Conv>(manifest.network.segments[0].layers.back().core);
  const auto weights =
      std::ranges::search(placement_.program.image, std::as_bytes(std::span(conv.weights.values())));
  ASSERT_FALSE(weights.empty());
  weights[100] ^= std::byte{0x40};
  EXPECT_THAT(error(), AllOf(HasSubstr("layer 'Conv3'"), HasSubstr("channel 6"), HasSubstr("steps away")));
}

TEST_F(Verification, CatchesADeviceThatDiffersFromTheSimulator) {
  EXPECT_THAT(error([](const accel::Launch& launch, Bytes& window) {
                window[launch.outputs[0].address + 19] ^= std::byte{1};
              }),
              AllOf(HasSubstr("layer 'Conv3'"), HasSubstr("pixel 1, channel 3")));
}

TEST_F(Verification, CatchesASkippedRounding) {
  net_ = Net();
  net_.output(net_.quantized(net_.quantized(net_.conv(net_.input({1, 16, 4, 4}), 16, 3), 16), 1));
  placement_ = simplify_and_place(net_, config_);
  ASSERT_EQ(error(), "no error");

  // A back end that drops the coarse Quantize and its Dequantize, under the model's own description.
  accel::Network careless = placement_.network;
  std::vector<accel::Stage>& stages = careless.segments[0].layers[0].stages;
  ASSERT_EQ(stages.size(), 3);
  stages.erase(stages.begin(), stages.begin() + 2);
  placement_.program = accel::compile(config_, careless);
  EXPECT_THAT(error(), AllOf(HasSubstr("layer 'Conv1'"), HasSubstr("steps away")));
}

TEST_F(Verification, RefusesASectionThatIsCutShortOrNewer) {
  Bytes section = placement_.verify_section();
  EXPECT_EQ(serialize(parse_manifest(section)), section);
  for (size_t size = 0; size < section.size(); size += 37) {
    EXPECT_THAT(error_of([&] { stored::Verifier(config_, std::span(section).first(size)); }),
                HasSubstr("cut short"));
  }
  section[0] = std::byte{99};
  EXPECT_THAT(error_of([&] { stored::Verifier(config_, section); }), HasSubstr("version 99"));
}

TEST_F(Verification, RefusesAFlagThatIsNeitherSetNorClear) {
  Bytes section = placement_.verify_section();
  Manifest changed = parse_manifest(section);
  std::get<accel::Conv>(changed.network.segments[0].layers[0].core).transposed = true;
  const Bytes other = serialize(changed);
  *std::ranges::mismatch(section, other).in1 = std::byte{2};
  EXPECT_THAT(error_of([&] { parse_manifest(section); }), HasSubstr("a flag of 2"));
}

// The file was written from the format's description, and has a layer of each kind. It must always open.
TEST(VerifySection, OfVersion1Opens) {
  const Bytes section = read_file(source_dir() / "tests/placement/verify_section_v1.bin");
  // Its fields have values that tell them apart, and make no valid network.
  Manifest manifest;
  stored::Archive archive = stored::Archive::reading(section);
  transfer(archive, manifest);
  const std::vector<accel::Layer>& layers = manifest.network.segments.at(0).layers;
  ASSERT_EQ(layers.size(), 5);
  const auto& conv = std::get<accel::Conv>(layers[0].core);
  EXPECT_EQ(conv.window.dilation, (accel::Extent{5, 6}));
  EXPECT_THAT(conv.weights.values(), ElementsAre(-1, 2, 3));
  EXPECT_THAT(conv.bias, ElementsAre(1.5));
  const auto last_stages = std::span(layers[0].stages).last(4);
  EXPECT_EQ(std::get<accel::Residual>(last_stages[0]).addend.quantization.zero_point, -4);
  EXPECT_EQ(std::get<accel::Clamp>(last_stages[1]).range.max, 6);
  EXPECT_EQ(std::get<accel::Lookup>(last_stages[3]).entries.at(7), 7);
  EXPECT_EQ(std::get<accel::MatMul>(layers[1].core).corrections, 9);
  EXPECT_EQ(std::get<accel::Pool>(layers[2].core).pad_after, (accel::Extent{1, 2}));
  EXPECT_EQ(layers[3].name, "concat");
  EXPECT_EQ(std::get<accel::Upsample>(layers[4].core).factor, (accel::Extent{2, 3}));
  EXPECT_EQ(manifest.launches.at(0).layers.at(0).last_store, 77);
  EXPECT_EQ(manifest.launches.at(0).outputs.at(0).address, 2048);
}

}  // namespace
}  // namespace vtakit::placement
