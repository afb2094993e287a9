#include "runtime/module/module_file.h"

#include "modules.h"
#include "tests/testing/fixtures.h"

namespace vtakit::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal(const Bytes& file) {
  return error_of([&] { parse_module(file); });
}

TEST(ModuleFile, TheFirstReleasesNoteOnMixedSamplesMeansThatRowsInteract) {
  Module module = host_module();
  EXPECT_FALSE(parse_module(serialize_module(module)).inputs[0].rows_interact);
  module.notes = {
      "The first axis is symbolic, and samples along it may affect one another. This module runs them one by "
      "one, which can give other results: compile with --shape to run them together."};
  const Module read = parse_module(serialize_module(module));
  EXPECT_TRUE(read.inputs[0].rows_interact);
  EXPECT_THAT(read.notes, testing::IsEmpty());
}

TEST(ModuleFile, KeepsAllOfAModule) {
  Config config = extended_config();
  config.log_block_out = 3;
  config.dram_latency = 77;
  Module module = accelerator_module(config);
  module.constants = {Tensor::of<int16_t>({2}, {-1, 300})};
  module.layers = {{"größe", "Conv", DeviceKind::kVta, "direct", "", int64_t{1} << 40, 9}};
  module.attachments["notes"] = Bytes(3, std::byte{1});

  Module read = parse_module(serialize_module(module));
  EXPECT_EQ(read.accelerator.config, config);
  EXPECT_EQ(read.accelerator.image, module.accelerator.image);
  EXPECT_THAT(read.constants.at(0).values<int16_t>(), ElementsAre(-1, 300));
  EXPECT_EQ(read.layers.at(0).name, "größe");
  EXPECT_EQ(read.layers.at(0).macs, int64_t{1} << 40);
  EXPECT_EQ(read.attachments, module.attachments);
  EXPECT_EQ(to_string(read.functions.at(0)), to_string(module.functions[0]));
  EXPECT_EQ(serialize_module(read), serialize_module(module));
}

TEST(ModuleFile, KeepsWhatALayerIsFusedIntoAndWhatItLacks) {
  Module module = host_module();
  module.layers = {{.name = "relu", .device = DeviceKind::kVta, .fused_into = "first conv"},
                   {.name = "tanh", .reason = "the config lacks the lookup extension"}};
  const std::vector<Layer> read = parse_module(serialize_module(module)).layers;
  EXPECT_EQ(read.at(0).fused_into, "first conv");
  EXPECT_EQ(read.at(0).strategy, "");
  EXPECT_EQ(read.at(1).device, DeviceKind::kCpu);
  EXPECT_EQ(read.at(1).missing_extension, "lookup");
}

TEST(ModuleFile, AnyChangedByteIsRefused) {
  Bytes file = serialize_module(host_module());
  for (std::byte& byte : file) {
    byte ^= std::byte{4};
    ASSERT_NE(refusal(file), "no error") << "byte " << &byte - file.data();
    byte ^= std::byte{4};
  }
}

TEST(ModuleFile, RefusalsTellDamageFromALaterVersion) {
  const Bytes file = serialize_module(host_module());
  EXPECT_THAT(refusal({file.begin(), file.end() - 1}), HasSubstr("damaged"));
  EXPECT_THAT(refusal({file.begin(), file.begin() + 12}), HasSubstr("cut short"));
  EXPECT_THAT(refusal({}), HasSubstr("no vtakit module"));
  Bytes later = file;
  later[8] = std::byte{99};
  EXPECT_THAT(refusal(later), HasSubstr("format version 99"));
}

TEST(ModuleFile, IndicesAndAddressesOutOfRangeAreRefused) {
  const auto refusal_after = [](const std::function<void(Module&)>& change) {
    Module module = accelerator_module(classic_config());
    change(module);
    return refusal(serialize_module(module));
  };
  EXPECT_THAT(refusal_after([](Module& m) { m.functions[0].slots[1].location = 61; }), HasSubstr("arena"));
  EXPECT_THAT(refusal_after([](Module& m) { m.functions[0].steps[0].inputs = {2}; }),
              HasSubstr("no tensor 2"));
  EXPECT_THAT(refusal_after([](Module& m) { m.functions[0].steps[1].index = 1; }), HasSubstr("no launch 1"));
  EXPECT_THAT(refusal_after([](Module& m) { m.accelerator.tensors[1].address = 253; }), HasSubstr("window"));
  EXPECT_THAT(refusal_after([](Module& m) { m.functions[0].steps[1].action = Action::kLoop; }),
              HasSubstr("no later one"));
  EXPECT_THAT(refusal_after([](Module& m) { m.functions.clear(); }), HasSubstr("no function 0"));
}

}  // namespace
}  // namespace vtakit::runtime
