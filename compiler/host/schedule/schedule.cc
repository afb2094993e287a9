#include "compiler/host/schedule/schedule.h"

#include "compiler/host/schedule/steps.h"

namespace vtakit::kernel {
namespace {

constexpr int kAny = -1;

// Returns the names that the step made.
std::vector<std::string> carry_out(Draft& draft, const Step& step) {
  const auto& [function, names, numbers] = step;
  const auto is = [&step](std::string_view name, int name_count, int number_count = 0) {
    if (step.function != name) return false;
    require((name_count == kAny || std::ssize(step.names) == name_count) &&
                (number_count == kAny || std::ssize(step.numbers) == number_count),
            "these are not the arguments that {} takes", name);
    return true;
  };
  if (is("split", 1, 2))
    return split(draft, names[0], numbers[0], numbers[1] == 0 ? Tail::kGuard : Tail::kOverlap);
  if (is("split_padded", 1, 1)) return split(draft, names[0], numbers[0], Tail::kPad);
  if (is("as_product", 1, 3)) return as_product(draft, names[0], {numbers[0], numbers[1], numbers[2]});
  if (is("fuse", 2)) return {fuse_loops(draft, names[0], names[1])};
  if (is("cache_read", 2)) return {cache_read(draft, names[0], names[1])};
  if (is("cache_write", 1)) return {cache_write(draft, names[0])};
  if (is("decompose_reduction", 2)) return {decompose_reduction(draft, names[0], names[1])};
  if (is("rfactor", 1)) return {rfactor(draft, names[0])};
  if (is("reorder", kAny)) {
    reorder(draft, names);
  } else if (is("unroll", 1)) {
    set_mode(draft, names[0], Mode::kUnrolled);
  } else if (is("vectorize", 1)) {
    set_mode(draft, names[0], Mode::kVectorized);
  } else if (is("parallel", 1)) {
    set_mode(draft, names[0], Mode::kParallel);
  } else if (is("bind", 2)) {
    set_mode(draft, names[0], Mode::kBound, names[1]);
  } else if (is("compute_inline", 1)) {
    compute_inline(draft, names[0]);
  } else if (is("compute_at", 2)) {
    compute_at(draft, names[0], names[1]);
  } else if (is("reorder_axes", 1, kAny)) {
    reorder_axes(draft, names[0], numbers);
  } else {
    fail("a schedule has no such step");
  }
  return {};
}

}  // namespace

std::vector<std::string> Schedule::take(const Step& step) {
  Draft draft{kernel_, enable_check};
  std::vector<std::string> made = with_context(to_string(step), [&] { return carry_out(draft, step); });
  kernel_ = std::move(draft.kernel);
  trace_.push_back(step);
  return made;
}

void Schedule::replay(const Trace& trace) {
  Schedule copy = *this;
  for (const Step& step : trace) copy.take(step);
  *this = std::move(copy);
}

const Loop& Schedule::loop(const std::string& name) const {
  return find_loop(const_cast<Kernel&>(kernel_), name).loop();
}
const Store& Schedule::stage(const std::string& name) const {
  return find_stage(const_cast<Kernel&>(kernel_), name).store();
}

std::vector<std::string> Schedule::loops_around(const std::string& stage) const {
  std::vector<std::string> names;
  for (const Loop* each : find_stage(const_cast<Kernel&>(kernel_), stage).around) names.push_back(each->name);
  return names;
}

std::pair<std::string, std::string> Schedule::split(const std::string& loop, int64_t factor, Tail tail) {
  // In stored traces, any tail but 0 is an overlap.
  const std::vector<std::string> made = tail == Tail::kPad
                                            ? take({"split_padded", {loop}, {factor}})
                                            : take({"split", {loop}, {factor, static_cast<int64_t>(tail)}});
  return {made[0], made[1]};
}

std::string Schedule::fuse(const std::string& outer, const std::string& inner) {
  return take({"fuse", {outer, inner}})[0];
}
void Schedule::reorder(const std::vector<std::string>& loops) { take({"reorder", loops}); }
void Schedule::unroll(const std::string& loop) { take({"unroll", {loop}}); }
void Schedule::vectorize(const std::string& loop) { take({"vectorize", {loop}}); }
void Schedule::parallel(const std::string& loop) { take({"parallel", {loop}}); }
void Schedule::bind(const std::string& loop, const std::string& thread_axis) {
  take({"bind", {loop, thread_axis}});
}
void Schedule::compute_inline(const std::string& stage) { take({"compute_inline", {stage}}); }
void Schedule::compute_at(const std::string& stage, const std::string& loop) {
  take({"compute_at", {stage, loop}});
}
std::string Schedule::cache_read(const std::string& stage, const std::string& buffer) {
  return take({"cache_read", {stage, buffer}})[0];
}
std::string Schedule::cache_write(const std::string& stage) { return take({"cache_write", {stage}})[0]; }
void Schedule::reorder_axes(const std::string& stage, const std::vector<int64_t>& order) {
  take({"reorder_axes", {stage}, order});
}
std::string Schedule::decompose_reduction(const std::string& stage, const std::string& loop) {
  return take({"decompose_reduction", {stage, loop}})[0];
}
std::string Schedule::rfactor(const std::string& loop) { return take({"rfactor", {loop}})[0]; }

ProductStages Schedule::as_product(const std::string& stage, const ProductTile& tile) {
  const std::vector<std::string> made = take({"as_product", {stage}, {tile.rows, tile.columns, tile.depth}});
  return {made[0], made[1], made[2]};
}

}  // namespace vtakit::kernel
