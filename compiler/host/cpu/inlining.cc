// Decides which stages need no buffer.
#include <algorithm>
#include <ranges>

#include "compiler/host/cpu/rules.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen {
namespace {

using kernel::Buffer;
using kernel::Expr;

bool is_copy(const Expr& value) {
  return value.is_constant() ||
         (value->op == kernel::Op::kLoad &&
          std::ranges::none_of(value->operands, [](const Expr& index) { return index->reads_memory; }));
}

bool reads_a_reduction(const kernel::Kernel& kernel, const Nest& nest) {
  return std::ranges::any_of(stores_in(kernel.body), [&](const kernel::Store* store) {
    return store->initial.defined() && reads(nest.store.value, store->buffer);
  });
}

bool worth_inlining(const kernel::Kernel& kernel, const Nest& nest, const std::vector<Buffer>& constants) {
  const Buffer& buffer = nest.store.buffer;
  if (!nest.reductions.empty() || nest.store.initial.defined() || !contains(kernel.temporaries, buffer))
    return false;
  // The result will be tabulated.
  if (reads_only(nest.store.value, constants)) return true;

  // Several readers may yet merge into one, where each element is then computed once.
  const std::vector<std::string> readers = readers_of(kernel, buffer);
  if (readers.size() != 1 || count_reads(kernel.body, buffer) != 1) return false;
  const std::optional<Nest> reader = nest_of(kernel, readers.front());
  if (!reader) return false;
  if (reader->reductions.empty() && is_copy(nest.store.value)) return true;
  // A stage that follows a reduction is where that one is computed, unless a pointwise reader takes its
  // place.
  if (!reader->reductions.empty() && reads_a_reduction(kernel, nest)) return false;
  const bool repeats =
      loads_of(kernel.body, buffer).size() > 1 || reader->iterations() > typical_count(buffer);
  // Padding makes a reader a little larger than what it reads, and computes nothing twice.
  const bool pads = reader->store.value->op == kernel::Op::kSelect && reader->reductions.empty() &&
                    loads_of(kernel.body, buffer).size() == 1 &&
                    reader->store.value->operands[2].is_constant();
  return !repeats || (pads && !reads_a_reduction(kernel, nest));
}

}  // namespace

void inline_stages(kernel::Schedule& schedule, const std::vector<Buffer>& constants) {
  const std::vector<Nest> nests = nests_in(schedule.kernel());
  // From the last, so that a stage's readers have merged before it is judged.
  for (const Nest& each : std::views::reverse(nests)) {
    if (!worth_inlining(schedule.kernel(), each, constants)) continue;
    attempt(schedule, [&](kernel::Schedule& trial) { trial.compute_inline(each.store.stage); });
  }
}

}  // namespace vtakit::codegen
