#include "runtime/module/samples.h"

#include "tests/testing/fixtures.h"

namespace vtakit::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

Stack fit(const Shape& wanted, const Shape& given, DType dtype = DType::kFloat32) {
  return fit_input({"x", DType::kFloat32, wanted}, Tensor(dtype, given));
}

TEST(Samples, StackAlongTheFirstAxisOrOneOfTheirOwn) {
  EXPECT_EQ(fit({1, 3}, {5, 3}).samples, 5);
  EXPECT_EQ(fit({2, 3}, {6, 3}).samples, 3);
  EXPECT_EQ(fit({2, 3}, {7, 2, 3}).samples, 7);
  EXPECT_EQ(fit({}, {4}).samples, 4);
  EXPECT_FALSE(fit({}, {1}).has_own_axis);
  EXPECT_THAT(error_of([] { fit({2, 3}, {5, 3}); }), HasSubstr("must be float32[2x3]"));
  EXPECT_THAT(error_of([] { fit({1, 3}, {0, 3}); }), HasSubstr("but is float32[0x3]"));
}

TEST(Samples, RowsThatInteractAreOneSampleOrAreRefused) {
  const auto fit_rows = [](const Shape& wanted, const Shape& given) {
    return fit_input({"x", DType::kFloat32, wanted, /*rows_interact=*/true}, Tensor(DType::kFloat32, given));
  };
  EXPECT_THAT(fit_rows({kRunTimeSize, 3}, {6, 3}).sample_shape, ElementsAre(6, 3));
  EXPECT_EQ(fit_rows({2, 3}, {7, 2, 3}).samples, 7);
  EXPECT_THAT(error_of([&] { fit_rows({2, 3}, {6, 3}); }), HasSubstr("--shape x=6x3"));
}

TEST(Samples, TheBatchAxisMayBeMissingAndTensorsSettleSymbolicSizes) {
  EXPECT_THAT(fit({1, 3, 8}, {3, 8}).sample_shape, ElementsAre(1, 3, 8));
  EXPECT_THAT(fit({kRunTimeSize, 3, kRunTimeSize}, {3, 8}).sample_shape, ElementsAre(1, 3, 8));
  EXPECT_THAT(fit({kRunTimeSize, 3, kRunTimeSize}, {4, 3, 8}).sample_shape, ElementsAre(1, 3, 8));
  EXPECT_THAT(fit({kRunTimeSize, 3}, {0, 3}).sample_shape, ElementsAre(0, 3));
}

TEST(Samples, OnlyFloat64AndTheBitsOfBfloat16AreConverted) {
  EXPECT_EQ(fit_input({"x", DType::kBfloat16, {1}}, Tensor::of<uint16_t>({1}, {0xC040})).tensor.as_double(0),
            -3);
  Stack stack = fit_input({"x", DType::kFloat32, {2}}, Tensor::of<double>({2}, {0.5, -3}));
  EXPECT_THAT(stack.tensor.values<float>(), ElementsAre(0.5F, -3.0F));
  EXPECT_THAT(error_of([] { fit({2}, {2}, DType::kUint8); }), HasSubstr("astype('float32')"));
}

TEST(Samples, TheOtherChannelOrderGetsAHint) {
  EXPECT_THAT(error_of([] { fit({1, 3, 8, 9}, {5, 8, 9, 3}); }), HasSubstr("transpose(0, 3, 1, 2)"));
  EXPECT_THAT(error_of([] { fit({1, 3, 8, 9}, {8, 9, 3}); }), HasSubstr("transpose(2, 0, 1)"));
  EXPECT_THAT(error_of([] { fit({1, 8, 9, 3}, {1, 3, 8, 9}); }), HasSubstr("transpose(0, 2, 3, 1)"));
  EXPECT_THAT(error_of([] { fit({1, 3, 8, 9}, {1, 3, 8, 8}); }), testing::Not(HasSubstr("transpose")));
}

TEST(Samples, OneSampleIsSharedAndOtherCountsMustAgree) {
  const std::vector<Port> ports{{"a", DType::kUint8, {1, 2}}, {"b", DType::kUint8, {1}}};
  const Tensor three(DType::kUint8, {3, 2});
  const Samples samples(ports, std::vector{three, Tensor(DType::kUint8, {1})});
  EXPECT_EQ(samples.count(), 3);
  EXPECT_EQ(samples.data(0, 2), three.bytes().data() + 4);
  EXPECT_EQ(samples.data(1, 2), samples.data(1, 0));
  EXPECT_THAT(error_of([&] { Samples(ports, std::vector{three, Tensor(DType::kUint8, {2})}); }),
              HasSubstr("'a' holds 3 samples, but 'b' holds 2"));
}

TEST(Samples, ResultsStackAsTheInputsDid) {
  const std::vector<Port> ports{{"x", DType::kUint8, {1, 2}}};
  const auto stacked = [&](const Shape& input, const Shape& first, const Shape& second) {
    return Samples(ports, std::vector{Tensor(DType::kUint8, input)})
        .stack(std::vector{Tensor(DType::kInt8, first), Tensor(DType::kInt8, second)})
        .shape();
  };
  EXPECT_THAT(stacked({2, 2}, {3, 5}, {1, 5}), ElementsAre(4, 5));
  EXPECT_THAT(stacked({2, 2}, {}, {}), ElementsAre(2));
  EXPECT_THAT(stacked({2, 1, 2}, {1, 5}, {1, 5}), ElementsAre(2, 1, 5));
  EXPECT_THAT(error_of([&] { stacked({2, 2}, {1, 5}, {1, 6}); }), HasSubstr("one at a time"));
}

TEST(Inputs, MatchByNameThenInOrder) {
  const std::vector<Port> ports{{"a"}, {"b=c"}, {"d"}};
  EXPECT_THAT(match_inputs(ports, Names{"", "a", ""}), ElementsAre(1, 0, 2));
  EXPECT_THAT(error_of([&] { match_inputs(ports, Names{"e"}); }), HasSubstr("no input 'e'"));
  EXPECT_THAT(error_of([&] { match_inputs(ports, Names{"a", "a", ""}); }), HasSubstr("twice"));
  EXPECT_THAT(error_of([&] { match_inputs(ports, Names{""}); }), HasSubstr("takes 3 inputs"));
  EXPECT_THAT(split_input_argument(ports, "b=c=x.npy"), testing::Pair("b=c", "x.npy"));
  EXPECT_THAT(split_input_argument(ports, "lr=0.1/x.npy"), testing::Pair("", "lr=0.1/x.npy"));
}

}  // namespace
}  // namespace vtakit::runtime
