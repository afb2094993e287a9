#include "compiler/frontend/source/sequences.h"

#include <algorithm>

#include "compiler/frontend/source/rewrites.h"
#include "compiler/ops/attribute_values.h"
#include "support/integers.h"

namespace vtakit::importer {
namespace {

constexpr int64_t kMaxSequenceLength = 4096;
// Each operator that changes a sequence makes a new list.
constexpr int64_t kMaxStoredElements = int64_t{1} << 26;

void check_length(int64_t length) {
  require(length <= kMaxSequenceLength, "a sequence of {} tensors is past the limit of {}", length,
          kMaxSequenceLength);
}

ValueIds sequence_input(const Call& call) { return call.sequences->elements(call.node.input(0)); }

ValueIds as_sequence(const Call& call, ValueIds elements) {
  return {call.sequences->add(std::move(elements))};
}

int64_t known_integer(const Call& call, int input, std::string_view what) {
  const Tensor* value = call.build.graph().constant(call.input(input));
  require(value != nullptr, "its {} must be known at compile time: make it a constant", what);
  require(value->count() == 1 && !is_float(value->dtype()), "its {} must be one integer", what);
  return value->as_int(0);
}

// From 0 to `last`. A negative one counts back from `length`.
int64_t known_position(const Call& call, int input, int64_t length, int64_t last) {
  const int64_t position = known_integer(call, input, "position");
  require(position >= -length && position <= last, "position {} lies outside a sequence of {} tensors",
          position, length);
  return position < 0 ? position + length : position;
}

ValueId concatenate(Builder& build, ValueIds elements, int64_t axis, bool along_new_axis) {
  require(!elements.empty(), "its sequence is empty");
  if (along_new_axis) {
    for (ValueId& id : elements) id = build.add("Unsqueeze", {id, build.ints({axis})});
  }
  return build.add("Concat", std::move(elements), {{"axis", axis}});
}

// The sizes of the parts, as Split takes them.
ValueId part_sizes(const Call& call, int64_t axis) {
  if (call.has(1) && call.type(1).rank() == 1) return call.input(1);
  const int64_t whole = call.type(0).shape[axis];
  require(whole != kDynamic, "the number of its parts depends on a size that is known only at run time");
  const int64_t each = call.has(1) ? known_integer(call, 1, "size of a part") : 1;
  require(each > 0, "the size of a part is {}, and must be positive", each);
  const int64_t count = ceil_div(whole, std::min(each, kMaxTensorElements));
  check_length(count);
  Ints sizes(count, each);
  if (count > 0) sizes.back() = whole - (count - 1) * each;
  return call.build.ints(sizes);
}

ValueIds split_to_sequence(Call& call) {
  Builder& build = call.build;
  const int64_t axis = ops::axis_in(call.type(0).rank(), call.node.attributes.integer("axis", 0));
  const ValueId sizes = part_sizes(call, axis);
  const int64_t count = build.type(sizes).shape[0];
  require(count != kDynamic, "the number of its parts is known only at run time");
  check_length(count);
  if (count == 0) return as_sequence(call, {});
  ValueIds parts =
      build.add({.op = "Split", .inputs = {call.input(0), sizes}, .attributes = {{"axis", axis}}},
                static_cast<int>(count));
  if (!call.has(1) && !call.node.attributes.flag("keepdims", true)) {
    for (ValueId& id : parts) id = build.add("Squeeze", {id, build.ints({axis})});
  }
  return as_sequence(call, std::move(parts));
}

ValueIds sequence_construct(Call& call) {
  ValueIds elements;
  for (int k = 0; k < std::ssize(call.node.inputs); ++k) elements.push_back(call.input(k));
  return as_sequence(call, std::move(elements));
}

ValueIds sequence_at(Call& call) {
  Builder& build = call.build;
  const ValueIds elements = sequence_input(call);
  if (build.graph().constant(call.input(1)) != nullptr)
    return {elements[known_position(call, 1, std::ssize(elements), std::ssize(elements) - 1)]};
  const auto is_like_the_first = [&](ValueId id) { return build.type(id) == build.type(elements[0]); };
  require(std::ranges::all_of(elements, is_like_the_first),
          "its tensors differ in shape, so its position must be known at compile time: make it a constant");
  const ValueId position = build.add("Reshape", {call.input(1), build.ints({})});
  return {build.add("Gather", {concatenate(build, elements, 0, true), position})};
}

ValueIds sequence_insert(Call& call) {
  ValueIds elements = sequence_input(call);
  const int64_t length = std::ssize(elements);
  const int64_t position = call.has(2) ? known_position(call, 2, length, length) : length;
  elements.insert(elements.begin() + position, call.input(1));
  return as_sequence(call, std::move(elements));
}

ValueIds sequence_erase(Call& call) {
  ValueIds elements = sequence_input(call);
  const int64_t length = std::ssize(elements);
  require(length > 0, "its sequence is empty");
  elements.erase(elements.begin() + (call.has(1) ? known_position(call, 1, length, length - 1) : length - 1));
  return as_sequence(call, std::move(elements));
}

ValueIds sequence_length(Call& call) {
  return {call.build.constant(Tensor::of<int64_t>({}, {std::ssize(sequence_input(call))}))};
}

ValueIds concat_from_sequence(Call& call) {
  const Attributes& attributes = call.node.attributes;
  return {
      concatenate(call.build, sequence_input(call), attributes.integer("axis"), attributes.flag("new_axis"))};
}

constexpr std::string_view kList = "a list of tensors, at compile time";

constexpr Rewrite kSequenceRewrites[] = {
    {"ConcatFromSequence", concat_from_sequence, "Concat"},
    {"SequenceAt", sequence_at, "that tensor; Gather, if only the run knows which", ops::only_input(1)},
    {"SequenceConstruct", sequence_construct, kList},
    {"SequenceEmpty", [](Call& call) { return as_sequence(call, {}); }, kList},
    {"SequenceErase", sequence_erase, kList, ops::only_input(1)},
    {"SequenceInsert", sequence_insert, kList, ops::only_input(2)},
    {"SequenceLength", sequence_length, "a constant"},
    {"SplitToSequence", split_to_sequence, "Split", ops::only_input(1)},
};

}  // namespace

void require_tensors(const std::vector<ValueId>& ids, std::string_view role) {
  const auto found = std::ranges::find_if(ids, is_sequence);
  require(found == ids.end(), "{} {} is a sequence, where only a tensor is supported: use ConcatFromSequence",
          role, found - ids.begin());
}

ValueId Sequences::add(std::vector<ValueId> elements) {
  check_length(std::ssize(elements));
  stored_elements_ += std::ssize(elements);
  require(stored_elements_ <= kMaxStoredElements,
          "the model's sequences are past the limit of {} tensors in all", kMaxStoredElements);
  lists_.push_back(std::move(elements));
  return kNoValue - static_cast<ValueId>(lists_.size());
}

const std::vector<ValueId>& Sequences::elements(ValueId id) const {
  require(is_sequence(id), "its first input must be a sequence");
  return lists_[kNoValue - id - 1];
}

std::span<const Rewrite> sequence_rewrites() { return kSequenceRewrites; }

}  // namespace vtakit::importer
