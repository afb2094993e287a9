// The layer IR's text and invariants, and the table of capabilities.
#include <cstdlib>

#include "compiler/vta/capabilities/capabilities.h"
#include "compiler/vta/ir/print.h"
#include "compiler/vta/ir/verify.h"
#include "compiler/vta/stored/manifest.h"
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::HasSubstr;

Placement placed_block() {
  Net net;
  const ValueId x = net.quantized(net.real_input({1, 16, 4, 6}), 0.25, 3);
  const ValueId sum = net.add("Add", {net.quantized(net.conv(x, 16, 3), 0.5, 0), x});
  net.output(net.quantized(net.add("Tanh", {net.quantized(net.add("Relu", {sum}), 0.5, -128)}), 0.01, 0));
  return simplify_and_place(net, extended_config());
}

TEST(LayerIr, PrintsTheModelsNodesInOrder) {
  EXPECT_EQ(to_string(placed_block().network), R"(launch 0
  %0: i8[1x4x6x16] = input
  %3: i8[1x4x6x16] = layer Conv1
    read %0 (scale 0.25, zero 3)
    conv 3x3, pad 1x1, weights i8[2304]
    quantize i8 (scale 0.5, zero 0)
    dequantize (scale 0.5, zero 0)
    residual %0 (scale 0.25, zero 3)
    clamp [0, inf]
    quantize i8 (scale 0.5, zero -128)
    lookup i8 -> i8
  output %3
)");
}

TEST(LayerIr, ItsVerifierNamesWhatIsWrong) {
  using Damage = void (*)(accel::Network&, accel::Layer&);
  const std::pair<const char*, Damage> damages[] = {
      {"a stage that takes real numbers is given i8",
       [](auto& /*network*/, auto& layer) { layer.stages.erase(layer.stages.begin() + 1); }},
      {"it dequantises real numbers",
       [](auto& /*network*/, auto& layer) { layer.stages.erase(layer.stages.begin()); }},
      {"its stages end in real numbers", [](auto& /*network*/, auto& layer) { layer.stages.resize(2); }},
      {"its stages end in i8, but its output is u4",
       [](auto& network, auto& layer) { network.activations[layer.output].type = {4, false}; }},
      {"has 255 entries",
       [](auto& /*network*/, auto& layer) {
         std::get<accel::Lookup>(layer.stages.back()).entries.pop_back();
       }},
      {"1 constants for 16 channels",
       [](auto& /*network*/, auto& layer) { layer.stages[3] = accel::Scale{{{2, 1}}}; }},
      {"2304 weights, not 1536",
       [](auto& /*network*/, auto& layer) { std::get<accel::Conv>(layer.core).window.kernel.y = 2; }},
      {"%3 is read before it is written",
       [](auto& /*network*/, auto& layer) { layer.stages[2] = accel::Residual{{layer.output}}; }},
  };
  const accel::Network sound = placed_block().network;
  for (const auto& [message, damage] : damages) {
    accel::Network network = sound;
    damage(network, network.segments[0].layers[0]);
    EXPECT_THAT(error_of([&] { verify(network); }),
                testing::AllOf(HasSubstr("layer Conv1"), HasSubstr(message)));
  }
}

TEST(LayerIr, AnyWidthIsStoredAndOneThatTheBackEndLacksIsRefused) {
  constexpr accel::IntType kWide{16, false};
  Placement placed = placed_block();
  accel::Layer& layer = placed.network.segments[0].layers[0];
  layer.stages = {accel::Quantize{{0.001, 30000}, kWide}};
  placed.network.activations[layer.output].type = kWide;

  const accel::Network read = stored::parse_manifest(placed.verify_section()).network;
  EXPECT_THAT(to_string(read), HasSubstr("quantize u16 (scale 0.001, zero 30000)"));
  EXPECT_THAT(why_unsupported(extended_config(), read.activations, layer).value().text,
              HasSubstr("a tensor of u16"));
}

TEST(Refusals, NameTheExtensionThatIsMissing) {
  Net net;
  net.output(net.layer("Hardmax", {net.layer("Tanh", {net.input({4, 30})})}));
  const Outcome outcome = run(net, classic_config());
  EXPECT_EQ(outcome.row("Tanh1").missing_extension, "lookup");
  EXPECT_EQ(outcome.row("Hardmax1").missing_extension, "");
}

TEST(Refusals, DoNotHideAnInternalError) {
  accel::Network network = placed_block().network;
  accel::Layer& layer = network.segments[0].layers[0];
  std::get<accel::Conv>(layer.core).weight_quantization[0].scale = 0;
  layer.stages.clear();
  EXPECT_THAT(error_of([&] { why_unsupported(extended_config(), network.activations, layer); }),
              HasSubstr("never quantises"));
}

// With VTAKIT_UPDATE_DOCS set, this test writes the table.
TEST(Capabilities, AreThoseThatTheManualLists) {
  const std::filesystem::path path = source_dir() / "docs/placement.md";
  std::string page = read_text_file(path);
  const size_t start = page.find("| Operator | Conditions |");
  ASSERT_NE(start, std::string::npos);
  page.replace(start, page.find("\n\n", start) + 1 - start, capabilities_as_markdown());
  if (std::getenv("VTAKIT_UPDATE_DOCS") != nullptr) write_file(path, page);
  EXPECT_EQ(read_text_file(path), page) << "run this test with VTAKIT_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace vtakit::placement
