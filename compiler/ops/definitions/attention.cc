// The operators that surround attention. Attention itself becomes plain nodes at import.
#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

// Sees a tensor as batch x head x token x feature, whether it has that shape or is batch x token x (head,
// feature).
class Heads {
 public:
  Heads(Definition& op, const Buffer& x) : x_(x), dims_(x.dims()) {
    if (x.rank() == 4) return;
    const Expr count = op.attributes().integer("num_heads");
    op.expect(count > 0 && x.dim(2) % count == 0, "{} features do not divide into {} heads", x.dim(2), count);
    dims_ = {x.dim(0), count, x.dim(1), x.dim(2) / count};
  }

  const Exprs& dims() const { return dims_; }
  Expr operator()(Index i) const { return x_.rank() == 4 ? x_(i) : x_(i[0], i[2], i[1] * dims_[3] + i[3]); }

  static Exprs by_head(Index i, const Expr& features) {
    return i.size() == 4 ? i : Exprs{i[0], i[2] / features, i[1], i[2] % features};
  }

 private:
  Buffer x_;
  Exprs dims_;
};

void rotary_embedding(Definition& op) {
  const Buffer x = op.input(0, kFloats, {3, 4});
  const Heads heads(op, x);
  const Expr features = heads.dims()[3];
  const int64_t asked = op.attributes().integer("rotary_embedding_dim", 0);
  const Expr pairs = (asked == 0 ? features : asked) / 2;
  op.expect(pairs > 0 && pairs <= features / 2, "it cannot rotate {} of {} features", asked, features);
  const Exprs tokens{heads.dims()[0], heads.dims()[2]};
  const Buffer cosines = op.input_like(1, x, op.has(3) ? 2 : 3);
  const Buffer sines = op.input_like(2, x);
  op.expect_broadcasts_to(cosines, op.has(3) ? Exprs{cosines.dim(0), pairs} : joined(tokens, {pairs}));
  op.expect_dims(sines, cosines.dims());
  if (op.has(3)) op.expect_broadcasts_to(op.input(3, kIntegers), tokens);
  const bool interleaved = op.attributes().flag("interleaved");
  op.result(x.dtype(), x.dims(), [&](Index own) {
    const Exprs i = Heads::by_head(own, features);
    Exprs token{i[0], i[2]};
    if (op.has(3)) {
      token = {cast(kIndex, op.input(3).broadcast(token))};
      op.expect(inside(token, {cosines.dim(0)}), "a position is out of range");
    }
    const Exprs angle = joined(token, {interleaved ? i[3] / 2 : i[3] % pairs});
    const Expr distance = interleaved ? 1 : pairs;
    const Expr is_first = interleaved ? i[3] % 2 == 0 : i[3] < pairs;
    const Expr partner =
        select(is_first, -heads(with(i, 3, i[3] + distance)), heads(with(i, 3, i[3] - distance)));
    return select(i[3] < 2 * pairs, x(own) * cosines.broadcast(angle) + partner * sines.broadcast(angle),
                  x(own));
  });
}

// Writes the keys or values of new tokens into a cache of fixed size.
void tensor_scatter(Definition& op) {
  const Buffer cache = op.input(0, kAnyType, at_least(2));
  const Buffer update = op.input_like(1, cache, cache.rank());
  const int64_t axis = axis_in(cache.rank(), op.attributes().integer("axis", -2));
  require(axis > 0, "its tokens cannot lie along the batch's axis");
  const Expr& length = cache.dim(axis);
  op.expect_dims(update, with(cache.dims(), axis, update.dim(axis)));
  op.expect(update.dim(axis) <= length, "{} tokens do not fit a cache of {}", update.dim(axis), length);
  if (op.has(2)) op.expect_dims(op.input(2, kIntegers), {cache.dim(0)});
  const bool wraps = choice(op.attributes(), "mode", {"linear", "circular"}) == "circular";
  op.result(cache.dtype(), cache.dims(), [&](Index i) {
    const Expr start = op.has(2) ? cast(kIndex, op.input(2)(i[0])) : 0;
    op.expect(start >= 0 && (wraps || start <= length - update.dim(axis)), "a write index is out of range");
    const Expr token = wraps ? (i[axis] + length - start % length) % length : i[axis] - start;
    return select(inside({token}, {update.dim(axis)}), update(with(i, axis, token)), cache(i));
  });
}

}  // namespace

Operators attention_operators() {
  return {
      {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
      {"TensorScatter", 3, "axis mode", tensor_scatter},
  };
}

}  // namespace vtakit::ops
