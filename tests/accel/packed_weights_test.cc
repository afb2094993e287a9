// Layers whose weights fit four bits.
#include "hardware/isa/counters.h"
#include "networks.h"
#include "simulator/random/random_program.h"
#include "tests/testing/fixtures.h"

namespace vtakit::accel {
namespace {

// Keeps the top four bits of the last layer's weights, at the same real size, and stores them around a zero
// point.
Conv& narrow_last_weights(NetworkMaker& make, int zero_point = 0) {
  Conv& conv = std::get<Conv>(make.last().core);
  std::vector<int8_t> weights = conv.weights.values();
  for (int8_t& weight : weights) weight = static_cast<int8_t>((weight >> 4) + zero_point);
  conv.weights = SharedWeights(std::move(weights));
  for (Quantization& channel : conv.weight_quantization) channel = {16 * channel.scale, zero_point};
  return conv;
}

NetworkMaker narrow_dense_layer(const Config& config, int64_t size) {
  NetworkMaker make(config, 1);
  make.conv(make.input({.channels = size}), size, {});
  narrow_last_weights(make);
  return make;
}

int64_t weight_bytes_loaded(const Config& config, const Network& network) {
  return count_work(config, instructions_of(config, compile(config, network))).wgt_load_bytes;
}

TEST(PackedWeights, ALargeDenseLayerTakesUnderSixTenthsOfItsCycles) {
  NetworkMaker narrow = narrow_dense_layer(modern_config(), 1024);
  NetworkMaker full(modern_config(), 1);
  full.conv(full.input({.channels = 1024}), 1024, {});
  ASSERT_EQ(narrow.run_and_check(), "");
  EXPECT_LE(narrow.program.launches[0].cycles,
            0.6 * compile(modern_config(), full.network).launches[0].cycles);
}

TEST(PackedWeights, NeedTheSwitch) {
  const Network network = narrow_dense_layer(modern_config(), 64).network;
  EXPECT_EQ(weight_bytes_loaded(modern_config(), network), 64 * 64 / 2);
  EXPECT_EQ(weight_bytes_loaded(extended_config(), network), 64 * 64);
}

TEST(PackedWeights, OneWeightPastFourBitsKeepsItsLayerInBytes) {
  for (const int8_t last : {-9, 8}) {
    NetworkMaker make = narrow_dense_layer(modern_config(), 64);
    Conv& conv = std::get<Conv>(make.last().core);
    std::vector<int8_t> weights = conv.weights.values();
    weights.back() = last;
    conv.weights = SharedWeights(std::move(weights));
    EXPECT_EQ(make.run_and_check(), "");
    EXPECT_EQ(weight_bytes_loaded(modern_config(), make.network), 64 * 64);
  }
}

TEST(PackedWeights, KeepTheArithmeticContractInEveryKindOfConvolution) {
  for (int seed = 0; seed < 48; ++seed) {
    Config config = modern_config();
    const Config drawn = random_config(seed, {.max_log_batch = 1, .max_log_block = 5});
    config.log_batch = drawn.log_batch;
    config.log_block_in = drawn.log_block_in;
    config.log_block_out = drawn.log_block_out;
    config.log_bus_width = drawn.log_bus_width;
    config.extensions.sliding_window = false;  // whose weights are always bytes
    SCOPED_TRACE("seed " + std::to_string(seed));

    NetworkMaker make(config, seed);
    const int64_t groups = seed % 3 == 0 ? 1 : make.between(2, 20);
    const auto channels = [&] { return groups * (seed % 3 == 1 ? 1 : make.between(1, 40 / groups)); };
    const Operand x = make.input({1, {make.between(3, 8), make.between(3, 8)}, channels()});
    const Window window{.kernel = {make.between(1, 3), make.between(1, 3)},
                        .stride = {make.between(1, 2), 1}};
    seed % 4 == 0 ? make.transposed_conv(x, channels(), window, groups)
                  : make.conv(x, channels(), window, {0, 0}, groups);
    narrow_last_weights(make, seed % 2 == 0 ? 0 : -120);

    ASSERT_EQ(make.run_and_check(), "");
    EXPECT_THAT(instructions_of(config, make.program),
                testing::Contains(testing::Field(&Instruction::transfer,
                                                 testing::Field(&Transfer::memory, Memory::kWgt4Bit))));
  }
}

}  // namespace
}  // namespace vtakit::accel
