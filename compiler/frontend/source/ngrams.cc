// TfIdfVectorizer, on integers: its vocabulary is an attribute, and becomes constants that other operators
// read.
#include <algorithm>

#include "compiler/frontend/source/rewrites.h"
#include "compiler/frontend/source/source.h"
#include "compiler/ops/definition.h"

namespace vtakit::importer {
namespace {

constexpr int64_t kMaxSkips = 1024;
// Each item of each length of n-gram, at each distance, becomes a few nodes.
constexpr int64_t kMaxComparisons = 4096;

// How often each of `grams` (gram x length) occurs in each row of `rows`, with `step` from one item to the
// next.
ValueId count_occurrences(Builder& build, ValueId rows, ValueId grams, int64_t step) {
  const int64_t length = build.type(grams).shape[1];
  const auto list = [&](int64_t value) { return build.ints({value}); };
  ValueId matches = kNoValue;
  for (int64_t k = 0; k < length; ++k) {
    const int64_t end = k + 1 == length ? INT64_MAX : (k + 1 - length) * step;
    const ValueId items = build.add("Slice", {rows, list(k * step), list(end), list(1)});
    const ValueId wanted =
        build.add("Gather", {grams, build.scalar(DType::kInt64, static_cast<double>(k))}, {{"axis", 1}});
    const ValueId equal = build.add("Equal", {build.add("Unsqueeze", {items, list(2)}), wanted});
    matches = k == 0 ? equal : build.add("And", {matches, equal});
  }
  const ValueId ones = build.add("Cast", {matches}, {{"to", static_cast<int64_t>(DType::kFloat32)}});
  return build.add("ReduceSum", {ones, list(1)}, {{"keepdims", 0}});
}

// Rows x the whole pool.
ValueId count_pool(Builder& build, ValueId rows, const Attributes& attributes) {
  const Ints pool = attributes.ints("pool_int64s");
  Ints starts = attributes.ints("ngram_counts");
  starts.push_back(std::ssize(pool));
  require(starts.front() == 0 && std::ranges::is_sorted(starts), "'ngram_counts' does not divide its pool");
  const int64_t skips = attributes.integer("max_skip_count");
  require(skips >= 0 && skips <= kMaxSkips, "'max_skip_count' is {}, and must be from 0 to {}", skips,
          kMaxSkips);
  int64_t comparisons = 0;
  for (int64_t length = 2; length < std::ssize(starts); ++length)
    comparisons += starts[length - 1] < starts[length] ? length * (skips + 1) : 0;
  require(comparisons <= kMaxComparisons, "its n-grams and skips take {} comparisons, past the limit of {}",
          comparisons, kMaxComparisons);
  ValueIds counts;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const Ints items(pool.begin() + starts[length - 1], pool.begin() + starts[length]);
    if (items.empty()) continue;
    const ValueId grams = build.constant(Tensor::of({std::ssize(items) / length, length}, items));
    ValueIds by_step;
    for (int64_t step = 1; step <= (length == 1 ? 1 : skips + 1); ++step) {
      by_step.push_back(count_occurrences(build, rows, grams, step));
    }
    const bool counted =
        length >= attributes.integer("min_gram_length") && length <= attributes.integer("max_gram_length");
    counts.push_back(
        build.add("Mul", {build.add("Sum", by_step), build.scalar(DType::kFloat32, counted ? 1 : 0)}));
  }
  return build.add("Concat", counts, {{"axis", 1}});
}

}  // namespace

ValueIds count_ngrams(Call& call) {
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  const int64_t rank = call.type(0).rank();
  require(rank == 1 || rank == 2, "its input has {} axes, and must have 1 or 2", rank);
  const ValueId items = build.add("Cast", {call.input(0)}, {{"to", static_cast<int64_t>(DType::kInt64)}});
  const ValueId counts = count_pool(build, build.add("Flatten", {items}, {{"axis", rank - 1}}), attributes);

  // Each place of the output takes one gram's count, or the zero that is padded on behind them.
  const Ints places = attributes.ints("ngram_indexes");
  require(std::ssize(places) == build.type(counts).shape[1] && std::ranges::min(places) >= 0 &&
              std::ranges::max(places) < kMaxNodes,
          "'ngram_indexes' does not give a place to each n-gram");
  Ints sources(std::ranges::max(places) + 1, -1);
  for (int64_t gram = 0; gram < std::ssize(places); ++gram) sources[places[gram]] = gram;
  ValueId result = build.add(
      "Gather", {build.add("Pad", {counts, build.ints({0, 0, 0, 1})}), build.ints(sources)}, {{"axis", 1}});

  const std::string mode = ops::choice(attributes, "mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF") result = build.add("Sign", {result});
  if (const Reals weights = attributes.reals("weights", {}); mode != "TF" && !weights.empty()) {
    result = build.add(
        "Mul",
        {result, build.constant(Tensor::of<float>({std::ssize(weights)}, {weights.begin(), weights.end()}))});
  }
  return {rank == 1 ? build.add("Squeeze", {result, build.ints({0})}) : result};
}

}  // namespace vtakit::importer
