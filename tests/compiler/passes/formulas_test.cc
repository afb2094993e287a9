// LayerNorm, RMSNorm and Softmax as people and exporters spell them out, and formulas that only look like
// them.
#include "fixture.h"

namespace vtakit {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Not;

class SpeltOut : public Passes {
 protected:
  ValueId op(const char* name, std::vector<ValueId> operands) { return build.add(name, std::move(operands)); }
  ValueId number(double value) { return build.scalar(DType::kFloat32, value); }
  ValueId reduce(const char* name, ValueId id, int64_t axis = -1) {
    return op(name, {id, build.ints({axis})});
  }
  ValueId mean(ValueId id, int64_t axis = -1) { return reduce("ReduceMean", id, axis); }
  ValueId square(ValueId id) { return op("Mul", {id, id}); }
  ValueId centred(int64_t axis = -1) { return op("Sub", {x, mean(x, axis)}); }
  ValueId variance(int64_t axis = -1) { return mean(op("Pow", {centred(axis), number(2)}), axis); }
  // Large enough that a wrong epsilon shows.
  ValueId padded(ValueId id) { return op("Add", {id, number(0.05)}); }
  ValueId root(ValueId id) { return op("Sqrt", {padded(id)}); }

  ValueId x = input({2, 6, 8});
  ValueId gain = weights({8}, 0.5F);
  ValueId offset = weights({8});
};

TEST_F(SpeltOut, LayerNormIsOneNodeInEachFrameworksForm) {
  const ValueId pytorch = op("Add", {op("Mul", {op("Div", {centred(), root(variance())}), gain}), offset});

  const ValueId inverse = op("Mul", {op("Reciprocal", {root(mean(square(centred())))}), weights({8})});
  const ValueId shift = op("Sub", {offset, op("Mul", {mean(x), inverse})});
  const ValueId tensorflow = op("Add", {op("Mul", {x, inverse}), shift});
  const ValueId negated = op("Add", {op("Mul", {op("Neg", {mean(x)}), inverse}), weights({8})});
  const ValueId keras = op("Add", {negated, op("Mul", {inverse, x})});

  const ValueId moments = op("Max", {number(0), op("Sub", {mean(square(x)), square(mean(x))})});
  const ValueId flax = op("Mul", {centred(), op("Mul", {op("Pow", {padded(moments), number(-0.5)}), gain})});

  const ValueId unbiased = op("Div", {reduce("ReduceSum", square(centred())), number(7)});
  const ValueId by_hand = op("Sub", {op("Div", {op("Mul", {gain, centred()}), root(unbiased)}), offset});

  EXPECT_EQ(after(simplify, {pytorch, tensorflow, keras, flax, by_hand}), Texts(5, "LayerNormalization"));
}

TEST_F(SpeltOut, RmsNormIsOneNodeAlsoOfAProduct) {
  x = op("Mul", {x, input({2, 6, 8})});
  const ValueId inverse = op("Div", {number(1), root(mean(square(x)))});
  EXPECT_THAT(after(simplify, {op("Mul", {gain, op("Mul", {x, inverse})})}),
              ElementsAre("Mul", "RMSNormalization"));
}

TEST_F(SpeltOut, ChannelsThatComeFirstMoveBehindForTheNorm) {
  const ValueId scaled = op("Mul", {weights({6, 1}), op("Div", {centred(1), root(variance(1))})});
  EXPECT_THAT(after(simplify, {op("Add", {scaled, weights({6, 1})})}),
              ElementsAre("Transpose", "LayerNormalization", "Transpose"));
}

TEST_F(SpeltOut, AGainAlongAnotherAxisStaysOutside) {
  EXPECT_THAT(after(simplify, {op("Mul", {op("Div", {centred(), root(variance())}), weights({6, 1})})}),
              ElementsAre("LayerNormalization", "Mul"));
}

TEST_F(SpeltOut, WhatIsNearlyANormIsLeftAlone) {
  const ValueId inverse = op("Reciprocal", {root(variance())});
  const Texts left =
      after(simplify, {op("Div", {x, root(variance())}), op("Div", {centred(1), root(variance())}),
                       op("Div", {centred(), padded(op("Sqrt", {variance()}))}),
                       op("Div", {centred(), root(mean(square(x)))}),
                       op("Add", {op("Mul", {x, inverse}), op("Mul", {mean(x), inverse})})});
  EXPECT_THAT(left, Each(Not(testing::EndsWith("Normalization"))));
}

TEST_F(SpeltOut, SoftmaxIsOneNodeWithOrWithoutItsShift) {
  const ValueId shifted = op("Exp", {op("Sub", {x, reduce("ReduceMax", x)})});
  const ValueId plain = op("Exp", {x});
  EXPECT_THAT(after(simplify, {op("Div", {shifted, reduce("ReduceSum", shifted)}),
                               op("Mul", {op("Reciprocal", {reduce("ReduceSum", plain, 1)}), plain})}),
              ElementsAre("Softmax", "Softmax"));
}

TEST_F(SpeltOut, AShiftAlongAnotherAxisIsNoPartOfSoftmax) {
  const ValueId shifted = op("Exp", {op("Sub", {x, reduce("ReduceMax", x, 1)})});
  EXPECT_THAT(after(simplify, {op("Div", {shifted, reduce("ReduceSum", shifted)})}),
              ElementsAre("ReduceMax", "Sub", "Softmax"));
}

TEST_F(SpeltOut, AGuardAgainstNanGoesOnlyWhereScoresAreFinite) {
  const auto guarded = [&](ValueId mask) {
    const ValueId shares = op("Softmax", {op("Add", {round_trip(x), mask})});
    return op("Where", {op("IsNaN", {shares}), number(0), shares});
  };
  const Texts left = after(simplify, {guarded(round_trip(input({8}))), guarded(input({8}))});
  EXPECT_THAT(left, Contains("Softmax").Times(2));
  EXPECT_THAT(left, Contains("IsNaN").Times(1));
}

}  // namespace
}  // namespace vtakit
