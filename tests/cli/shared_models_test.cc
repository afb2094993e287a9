// Other people's trained models, from the ONNX file to the outputs.
#include "cli_fixture.h"
#include "tests/testing/model_folder.h"

namespace vtakit {
namespace {

using testing::HasSubstr;

class SharedModels : public Cli {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED_DIR(); }

  Json run(const ModelFolder& folder, Words flags) const {
    flags.insert(flags.begin(), {"run", folder.model(), "--output", file("out")});
    return report_of(folder.with_inputs(flags));
  }
};

class QuantizedModel : public SharedModels, public testing::WithParamInterface<std::string> {
 protected:
  const ModelFolder folder_{GetParam()};
  const double bound_ = GetParam() == "mobilenetv2_int8" ? 0.20 : 0.10;
};

TEST_P(QuantizedModel, VerifiesAndMeetsItsBoundOnEachPreset) {
  for (const std::string preset : {"classic", "extended", "modern"}) {
    const Json macs = run(folder_, {"--config", preset, "--verify"}).at("macs");
    EXPECT_LE(folder_.error_of_outputs(file("out")), bound_) << preset;
    EXPECT_GE(macs.at("accelerator").get<double>(), 0.9 * macs.at("total").get<double>()) << preset;
  }
}

TEST_P(QuantizedModel, MeetsItsBoundOnTheCpu) {
  run(folder_, {"--device", "cpu"});
  EXPECT_LE(folder_.error_of_outputs(file("out")), bound_);
}

class FloatModel : public SharedModels, public testing::WithParamInterface<std::string> {};

TEST_P(FloatModel, MeetsItsBoundAndSaysHowToQuantise) {
  const ModelFolder folder(GetParam());
  EXPECT_THAT(run(folder, {}).at("notes").dump(), HasSubstr("vtakit quantize"));
  EXPECT_LE(folder.error_of_outputs(file("out")), 0.001);
}

const auto kByName = [](const auto& info) { return info.param; };

INSTANTIATE_TEST_SUITE_P(Shared, QuantizedModel,
                         testing::Values("autoencoder_int8", "kws_int8", "mobilenetv2_int8", "resnet18_int8",
                                         "resnet8_int8", "vww_uint8"),
                         kByName);
INSTANTIATE_TEST_SUITE_P(Shared, FloatModel,
                         testing::Values("espcn_f32", "fastestdet_f32", "lighterglue_f32", "mnist_f32",
                                         "ppocr_det_f32", "resnet8_f32", "ultraface_f32", "vad_lstm_f32"),
                         kByName);

TEST_F(SharedModels, ResNet8GetsAtLeast87Of100ImagesRightAsStackedSamples) {
  const Json report = run(ModelFolder("resnet8_int8"),
                          {"--config", "classic", "--labels", shared_dir() / "data/cifar10_test100_y.npy"});
  EXPECT_GE(report.at("accuracy"), 0.87);
  EXPECT_EQ(report.at("samples"), 100);
}

TEST_F(SharedModels, ResNet18PeaksUnder400MB) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer keeps freed memory";
#endif
  const ModelFolder folder("resnet18_int8");
  const ProcessResult result = start("vtakit", folder.with_inputs({"run", folder.model(), "--threads", "1"}));
  EXPECT_EQ(result.status, 0);
  EXPECT_LT(result.peak_memory_bytes, 400'000'000);
}

TEST_F(SharedModels, InspectDisassemblesAStream) {
  EXPECT_THAT(output_of({"inspect", shared_dir() / "streams/1x16_resnet18_c2"}), HasSubstr("FINISH"));
}

}  // namespace
}  // namespace vtakit
