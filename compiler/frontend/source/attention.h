// Scaled dot-product attention as plain nodes, for each operator that fuses it. Placement and the quantiser
// then see the products and the Softmax that a spelled-out export has.
#pragma once

#include "compiler/frontend/source/rewrites.h"

namespace vtakit::importer {

// Batch x token x (head, feature) as batch x head x token x feature, and back.
ValueId split_heads(Builder& build, ValueId x, int64_t heads);
ValueId merge_heads(Builder& build, ValueId x);

// Keys or values behind those of earlier tokens, which may be left out.
ValueId after_past(Builder& build, ValueId past, ValueId fresh);

// How many tokens each key lies ahead of each query, as int64 query x key. `earlier` tokens come before the
// first query: a scalar, a number for each sample (batch x 1 x 1 x 1), or kNoValue for none.
ValueId key_distances(Builder& build, ValueId queries, ValueId keys, ValueId earlier);
// 0 where `visible`, and `hidden` elsewhere.
ValueId mask_as_bias(Builder& build, ValueId visible, DType type, double hidden);

struct Attention {
  // Batch x head x token x feature. Several heads of the queries may share one of the keys and values.
  ValueId queries;
  ValueId keys;
  ValueId values;
  // Added to the scores, batch x head x query x key.
  ValueId bias = kNoValue;
  // 0 for the usual one, the inverse root of a head's features.
  double scale = 0;
  // If positive, a tanh holds the scores within this.
  double soft_cap = 0;
};

// Each stage, in the working type.
struct Attended {
  ValueId scores;
  ValueId capped;
  ValueId weights;
  ValueId output;
};

// Its layers go by the call's name and a suffix.
Attended attend(const Call& call, const Attention& attention);

// The rewrite of ONNX's own Attention.
ValueIds standard_attention(Call& call);

}  // namespace vtakit::importer
