// Random chains of operators that move data, on random configs, give the interpreter's very values.
// VTAKIT_PLACEMENT_CASES sets how many are tried, and VTAKIT_PLACEMENT_SEED the first one's seed.
#include <numeric>

#include "compiler/vta/ir/print.h"
#include "outcome.h"
#include "simulator/random/random_program.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

// Every tensor has four axes and the same grid, and every layer is a MaxPool, so nothing is ever rounded.
class RandomMoves {
 public:
  explicit RandomMoves(uint64_t seed)
      : net_(seed, std::array{DType::kInt8, DType::kUint8, DType::kInt16}[seed % 3]), dice_(net_.dice()) {
    x_ = pooled(input({dice_.pick({1, 1, 2}), channels(), dice_.between(1, 6), dice_.between(1, 6)}));
    for (int64_t steps = dice_.between(1, 6); steps > 0; --steps) {
      earlier_.push_back(x_);
      x_ = moved();
      if (dice_.one_in(2)) x_ = on_grid(x_);
      if (dice_.one_in(3)) x_ = pooled(x_);
      if (dice_.one_in(12)) net_.output(on_grid(x_));
    }
    net_.output(pooled(x_));
  }

  const Net& net() const { return net_; }

 private:
  Shape shape() const { return net_.shape(x_); }
  int64_t channels() { return dice_.one_in(2) ? 16 * dice_.between(1, 4) : dice_.between(1, 24); }
  ValueId on_grid(ValueId id) { return net_.quantized(id, 1.0 / 128, 5); }
  ValueId input(const Shape& sizes) { return on_grid(net_.real_input(sizes)); }
  ValueId pooled(ValueId id) {
    const int64_t height = std::min<int64_t>(net_.shape(id)[2], dice_.pick({1, 1, 2}));
    return on_grid(net_.add("MaxPool", {id}, {{"kernel_shape", Ints{height, 1}}}));
  }

  ValueId slice(int64_t axis) {
    const int64_t size = shape()[axis];
    const int64_t start = dice_.one_in(2) ? dice_.below(size) / 16 * 16 : dice_.below(size);
    const auto step = dice_.pick<int64_t>({1, 1, 1, 2, 3, -1});
    const int64_t end = step > 0 ? dice_.between(start + 1, size + 2) : -size - 1;
    return net_.add("Slice",
                    {x_, net_.ints({start}), net_.ints({end}), net_.ints({axis}), net_.ints({step})});
  }

  // The pieces are joined again, some after a layer.
  ValueId split(int64_t axis) {
    const int64_t size = shape()[axis];
    if (size == 1) return x_;
    const int64_t first = size > 16 && dice_.one_in(2) ? 16 : dice_.between(1, size - 1);
    std::vector<ValueId> pieces = net_.split(x_, axis, {first, size - first});
    if (dice_.one_in(3)) std::swap(pieces[0], pieces[1]);
    pieces.push_back(on_grid(net_.add("MaxPool", {pieces[1]}, {{"kernel_shape", Ints{1, 1}}})));
    return net_.add("Concat", pieces, {{"axis", axis}});
  }

  ValueId gather(int64_t axis) {
    Ints indices(dice_.between(1, 5));
    for (int64_t& index : indices) index = dice_.between(-shape()[axis], shape()[axis] - 1);
    return net_.add("Gather", {x_, net_.ints(indices)}, {{"axis", axis}});
  }

  ValueId concat(int64_t axis) {
    Shape other = shape();
    other[axis] = axis == 1 ? channels() : dice_.between(1, 3);
    const ValueId skip = earlier_[dice_.below(std::ssize(earlier_))];
    std::vector<ValueId> pieces{x_, input(other)};
    if (dice_.one_in(4))
      pieces[1] = net_.reals(other, -1, 1);
    else if (!dice_.one_in(4))
      pieces[1] = on_grid(net_.add("MaxPool", {pieces[1]}, {{"kernel_shape", Ints{1, 1}}}));
    if (net_.shape(skip) == shape() && dice_.one_in(2)) pieces.push_back(skip);
    if (dice_.one_in(2)) std::swap(pieces[0], pieces[1]);
    return on_grid(net_.add("Concat", pieces, {{"axis", axis}}));
  }

  // Takes a factor off one axis and gives it to another, or to the same one as a shuffle.
  ValueId regroup(int64_t from, int64_t to) {
    Shape sizes = shape();
    const int64_t factor = std::gcd(sizes[from], dice_.pick<int64_t>({2, 3, 4, 6}));
    sizes[from] /= factor;
    Shape cut = sizes;
    const int64_t position = from + dice_.below(2);
    cut.insert(cut.begin() + position, factor);
    Ints order{0, 1, 2, 3, 4};
    order.erase(order.begin() + position);
    order.insert(order.begin() + to + dice_.below(2), position);
    sizes[to] *= factor;
    const ValueId turned =
        net_.add("Transpose", {net_.add("Reshape", {x_, net_.ints(cut)})}, {{"perm", order}});
    return net_.add("Reshape", {turned, net_.ints(sizes)});
  }

  ValueId between_depth_and_space() {
    const Attributes attributes{{"blocksize", 2}, {"mode", dice_.pick({"DCR", "CRD"})}};
    if (shape()[2] % 2 == 0 && shape()[3] % 2 == 0) return net_.add("SpaceToDepth", {x_}, attributes);
    return shape()[1] % 4 == 0 ? net_.add("DepthToSpace", {x_}, attributes) : x_;
  }

  ValueId repeat(int64_t axis) {
    Ints times(4, 1);
    times[axis] = dice_.between(2, 3);
    return net_.add(shape()[axis] == 1 ? "Expand" : "Tile", {x_, net_.ints(times)});
  }

  ValueId pad() {
    Ints pads(8);
    for (const int side : {2, 3, 6, 7}) pads[side] = dice_.below(4);
    return net_.add("Pad", {x_, net_.ints(pads)}, {{"mode", dice_.pick({"reflect", "edge", "wrap"})}});
  }

  ValueId moved() {
    const auto axis = dice_.pick<int64_t>({0, 1, 1, 1, 2, 3});
    switch (dice_.below(element_count(shape()) < 2000 ? 10 : 5)) {
      case 0: return slice(axis);
      case 1: return gather(axis);
      case 2: return between_depth_and_space();
      case 3:
      case 4: return regroup(axis, dice_.below(4));
      case 5: return split(axis);
      case 6: return repeat(axis);
      case 7: return pad();
      default: return concat(axis);
    }
  }

  Net net_;
  random_programs::Dice& dice_;
  ValueId x_ = kNoValue;
  std::vector<ValueId> earlier_;
};

TEST(RandomGraphs, ThatOnlyMoveDataAreExact) {
  const uint64_t first = from_environment("VTAKIT_PLACEMENT_SEED", 0);
  const uint64_t cases = from_environment("VTAKIT_PLACEMENT_CASES", 100);
  uint64_t in_one_launch = 0;
  for (uint64_t seed = first; seed < first + cases; ++seed) {
    const Config config = random_config(seed, {.max_log_batch = 2, .max_log_block = 5});
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, summarize(config)));
    const RandomMoves random(seed);
    Outcome outcome;
    ASSERT_EQ(error_of([&] { outcome = run(random.net(), config); }), "no error")
        << to_string(random.net().graph());
    EXPECT_EQ(outcome.worst_steps(), 0)
        << to_string(random.net().graph()) << to_string(outcome.placement.network);
    in_one_launch += outcome.launches() == 1 ? 1 : 0;
  }
  testing::Test::RecordProperty("in_one_launch", std::to_string(in_one_launch));
  EXPECT_GE(in_one_launch, cases * 6 / 10);
}

}  // namespace
}  // namespace vtakit::placement
