// The operators of transformers.
#include "compiler/ops/definitions/reduction.h"

namespace vtakit::ops {
namespace {

// Sees a tensor as batch x head x token x feature, whether it has that shape or is batch x token x (head,
// feature).
class Heads {
 public:
  Heads(Definition& op, const Buffer& x, std::string_view count_attribute) : x_(x), dims_(x.dims()) {
    if (x.rank() == 4) return;
    const Expr count = op.attributes().integer(count_attribute);
    op.expect(count > 0 && x.dim(2) % count == 0, "{} features do not divide into {} heads", x.dim(2), count);
    dims_ = {x.dim(0), count, x.dim(1), x.dim(2) / count};
  }

  const Exprs& dims() const { return dims_; }
  Expr operator()(Index i) const { return x_.rank() == 4 ? x_(i) : x_(i[0], i[2], i[1] * dims_[3] + i[3]); }

  // An output in the layout of this tensor, with `features` in each head.
  Exprs output_dims(const Expr& features) const {
    return x_.rank() == 4 ? with(dims_, 3, features) : Exprs{dims_[0], dims_[2], dims_[1] * features};
  }
  static Exprs by_head(Index i, const Expr& features) {
    return i.size() == 4 ? i : Exprs{i[0], i[2] / features, i[1], i[2] % features};
  }

 private:
  Buffer x_;
  Exprs dims_;
};

// Keys or values, behind those of earlier tokens.
struct Cache {
  Exprs dims;
  Formula element;
};

Cache cached(Definition& op, int position, int past_position) {
  const Buffer x = op.input(position, kFloats, op.input(0).rank());
  const Heads fresh(op, x, "kv_num_heads");
  if (!op.has(past_position)) return {fresh.dims(), fresh};
  const Buffer past = op.input_like(past_position, x, 4);
  op.expect_dims(past, with(fresh.dims(), 2, past.dim(2)));
  return {with(fresh.dims(), 2, past.dim(2) + fresh.dims()[2]), [=](Index i) {
            return select(i[2] < past.dim(2), past(i), fresh(with(i, 2, i[2] - past.dim(2))));
          }};
}

// Applies the masks to the score at batch x head x query x key. `earlier` tokens come before the first query.
Expr masked(const Definition& op, Index i, Expr score, const Expr& queries, Expr earlier) {
  Expr visible = true;
  if (op.has(6)) {
    const Expr valid = cast(kIndex, op.input(6)(i[0]));
    visible = i[3] < valid;
    if (!op.has(4)) earlier = valid - queries;
  }
  if (op.attributes().flag("is_causal")) visible = visible && i[3] <= i[2] + earlier;
  const int64_t left = op.attributes().integer("left_window_size", -1);
  const int64_t right = op.attributes().integer("right_window_size", -1);
  if (left >= 0) visible = visible && i[2] + earlier - i[3] <= left;
  if (right >= 0) visible = visible && i[3] - i[2] - earlier <= right;
  if (op.has(3)) {
    const Buffer mask = op.input(3);
    visible = visible && i[3] < mask.dims().back();
    if (mask.dtype() == DType::kBool) {
      visible = visible && mask.broadcast(i);
    } else {
      score = score + mask.broadcast(i);
    }
  }
  return select(visible, score, kernel::lowest(score.dtype()));
}

void attention(Definition& op) {
  const Buffer q = op.input(0, kFloats, {3, 4});
  const Heads queries(op, q, "q_num_heads");
  const Cache keys = cached(op, 1, 4);
  const Cache values = cached(op, 2, 5);
  const Exprs score_dims = with(queries.dims(), 3, keys.dims[2]);
  const Expr depth = queries.dims()[3];
  const Expr features = values.dims[3];
  op.expect(keys.dims[0] == score_dims[0] && keys.dims[1] > 0 && score_dims[1] % keys.dims[1] == 0 &&
                keys.dims[3] == depth,
            "keys of shape {} do not fit queries of shape {}", keys.dims, queries.dims());
  for (int axis = 0; axis < 3; ++axis) {
    op.expect(values.dims[axis] == keys.dims[axis], "values of shape {} do not fit keys of shape {}",
              values.dims, keys.dims);
  }
  if (op.has(3)) {
    const Buffer mask = op.input(3, kAnyType, {1, 4});
    op.expect_broadcasts_to(mask, with(score_dims, 3, mask.dims().back()));
  }
  if (op.has(6)) op.expect_dims(op.input(6, kIntegers), {score_dims[0]});
  const int64_t shown_stage = op.attributes().integer("qk_matmul_output_mode", 0);
  require(shown_stage >= 0 && shown_stage <= 3, "'qk_matmul_output_mode' is {}, and must be from 0 to 3",
          shown_stage);
  op.count_multiply_adds(joined(score_dims, {depth + features}));
  const Buffer y = op.output(q.dtype(), queries.output_dims(features));
  op.result(op.input(1).dtype(), keys.dims, keys.element);
  op.result(op.input(2).dtype(), values.dims, values.element);
  if (!op.wants_kernel()) return op.result(q.dtype(), score_dims, {});

  KernelBuilder& b = op.builder();
  const Expr sharing = score_dims[1] / keys.dims[1];
  const Expr scale = op.attributes().has("scale") ? constant_like(q, op.attributes().real("scale", 1))
                                                  : 1 / sqrt(cast(constant_like(q, 0).dtype(), depth));
  const Buffer scores = b.compute("scores", score_dims, [&](Index i) {
    return scale * b.sum({depth}, [&](Index k) {
      return queries(with(i, 3, k[0])) * keys.element({i[0], i[1] / sharing, i[3], k[0]});
    });
  });
  const double cap = op.attributes().real("softcap", 0);
  const Formula capped = [&](Index i) { return cap > 0 ? tanh(scores(i) / cap) * cap : scores(i); };
  const Buffer biased = b.compute("biased", score_dims, [&](Index i) {
    return masked(op, i, capped(i), score_dims[2], op.has(4) ? op.input(4).dim(2) : 0);
  });

  // A query that sees no key gives zeros.
  const Reduction row(b, score_dims, {3});
  const Formula peak = row.stage("peak", [&](Index at) { return row.max(at, biased); });
  const Buffer weight = b.compute("weight", score_dims, [&](Index i) {
    return select(peak(i) == kernel::lowest(biased.dtype()), 0, exp(biased(i) - peak(i)));
  });
  const Formula share = row.stage("share", [&](Index at) { return 1 / max(row.sum(at, weight), 1); });
  const Buffer mixed = b.compute("mixed", with(score_dims, 3, features), [&](Index i) {
    return share(i) * b.sum({score_dims[3]}, [&](Index k) {
      return weight(with(i, 3, k[0])) * values.element({i[0], i[1] / sharing, k[0], i[3]});
    });
  });
  b.define(y, [&](Index i) { return mixed(Heads::by_head(i, features)); });
  const Formula stages[] = {scores, capped, biased, [&](Index i) { return weight(i) * share(i); }};
  op.result(q.dtype(), score_dims, stages[shown_stage]);
}

void rotary_embedding(Definition& op) {
  const Buffer x = op.input(0, kFloats, {3, 4});
  const Heads heads(op, x, "num_heads");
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

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", 7,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
       "softcap softmax_precision",
       attention},
      {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
  };
}

}  // namespace vtakit::ops
