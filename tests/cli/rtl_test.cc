// The rtl device and the config command. VTAKIT_CAMPAIGN adds the large models.
#include <cstdlib>

#include "cli_fixture.h"
#include "tests/testing/model_folder.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Rtl : public Cli {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED_DIR(); }

  // The first sample is enough, and all that the RTL has time for.
  Json run(const std::string& model, const std::string& preset, const std::string& device) const {
    const Tensor samples = read_npy(shared_dir() / "models" / model / "input_0.npy");
    Shape shape = samples.shape();
    shape[0] = 1;
    Tensor first(samples.dtype(), shape);
    std::memcpy(first.bytes().data(), samples.bytes().data(), first.bytes().size());
    write_npy(file("input.npy"), first);
    return report_of({"run", ModelFolder(model).model(), "--input", file("input.npy"), "--config", preset,
                      "--device", device, "--output", file(device)});
  }
};

TEST_F(Rtl, ModelsGiveTheSimulatorsBytesAndCycles) {
  Words models{"autoencoder_int8", "kws_int8", "resnet8_int8", "vww_uint8"};
  if (std::getenv("VTAKIT_CAMPAIGN") != nullptr)
    models.insert(models.end(), {"mobilenetv2_int8", "resnet18_int8"});
  for (const std::string& model : models) {
    for (const std::string preset : {"classic", "modern"}) {
      SCOPED_TRACE(testing::Message() << model << " on " << preset);
      const Json sim = run(model, preset, "sim");
      const Json rtl = run(model, preset, "rtl");
      EXPECT_EQ(read_file(file("rtl/output_0.npy")), read_file(file("sim/output_0.npy")));
      EXPECT_EQ(rtl.at("cycles"), sim.at("cycles"));
      EXPECT_EQ(rtl.at("counters"), sim.at("counters"));
    }
  }
}

TEST_F(Rtl, BusStallsCostCyclesAndChangeNoResult) {
  const std::string stream = shared_dir() / "streams/1x16_dense";
  EXPECT_GT(report_of({"replay", stream, "--device", "rtl", "--bus-stalls", "30"}).at("cycles"),
            report_of({"replay", stream, "--device", "rtl"}).at("cycles"));
  EXPECT_THAT(complaint(2, {"replay", stream, "--bus-stalls", "30"}), HasSubstr("--device rtl"));
}

using ConfigCommand = Cli;

TEST_F(ConfigCommand, PrintsSizesAndWritesTheRtl) {
  EXPECT_THAT(output_of({"config", "classic", "--rtl", file("rtl")}),
              AllOf(HasSubstr("25.6 GMAC/s"), HasSubstr("256 KiB"), HasSubstr("fits the pynq-z1")));
  EXPECT_THAT(read_text_file(file("rtl/vta_isa_pkg.sv")), HasSubstr("LogAccDepth = 11;"));
  EXPECT_THAT(read_text_file(file("rtl/sources.f")), testing::StartsWith("vta_isa_pkg.sv\nvta_pkg.sv\n"));
}

TEST_F(ConfigCommand, FlagsAMebibyteOfWeightsAtOnce) {
  write_file(file("big.json"), R"({"LOG_WGT_BUFF_SIZE": 20})");
  EXPECT_THAT(output_of({"config", file("big.json")}),
              AllOf(HasSubstr("does not fit the pynq-z1"), testing::ContainsRegex("BRAM36 .* 2[0-9][0-9]%")));
}

}  // namespace
}  // namespace vtakit
