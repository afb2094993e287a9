#include "compiler/host/schedule/fusion.h"

#include <algorithm>

#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/schedule/stage.h"

namespace vtakit::kernel {
namespace {

// Keeps a long chain's compile time linear.
constexpr size_t kMaxFusedStages = 16;

bool has_reduction(const Kernel& kernel) {
  return std::ranges::any_of(stores_in(kernel.body),
                             [](const Store* store) { return store->initial.defined(); });
}

// A kernel may be fused with a copy of itself, and copies share their buffers.
Kernel with_fresh_buffers(Kernel kernel) {
  for (auto* list : {&kernel.inputs, &kernel.outputs, &kernel.temporaries}) {
    for (const Buffer& buffer : *list)
      redirect(kernel, buffer, Buffer(buffer.name(), buffer.dtype(), buffer.dims()));
  }
  return kernel;
}

}  // namespace

bool worth_fusing(const Kernel& producer, const Kernel& consumer, std::span<const int> links) {
  if (!producer.sizes.empty() || !consumer.sizes.empty() || producer.outputs.size() != 1) return false;
  if (producer.body.empty() || producer.body.size() + consumer.body.size() > kMaxFusedStages) return false;
  const Buffer& output = producer.outputs.front();
  const std::optional<Definition> last = definition_in(producer.body.back());
  if (!last || last->store.buffer != output) return false;

  // A reduction takes in only what can run on its results while they are still in registers.
  const bool reduces = has_reduction(producer);
  if (reduces && has_reduction(consumer)) return false;
  for (const Stmt& stmt : consumer.body) {
    const std::optional<Definition> reader = definition_in(stmt);
    for (const int link : links) {
      for (const Expr& load : loads_of({stmt}, consumer.inputs.at(link))) {
        if (!reader || !reader->reductions.empty()) return false;
        if (reduces && !(same_dims(load->buffer.dims(), output.dims()) && reads_in_place(*reader, load)))
          return false;
      }
    }
  }
  return true;
}

Kernel fuse(const Kernel& producer, const Kernel& consumer, std::span<const int> links) {
  require(producer.outputs.size() == 1 && producer.sizes.empty() && consumer.sizes.empty(),
          "'{}' cannot be fused into '{}': that takes one output and no run-time sizes", producer.name,
          consumer.name);
  Kernel joint = with_fresh_buffers(producer);
  Kernel second = consumer;
  const Buffer between = joint.outputs.front();
  for (int position = 0; position < std::ssize(consumer.inputs); ++position) {
    const Buffer& input = consumer.inputs[position];
    if (std::ranges::count(links, position) == 0) {
      joint.inputs.push_back(input);
      continue;
    }
    require(input.dtype() == between.dtype() && static_count(input) == static_count(between),
            "input '{}' of '{}' does not match the output of '{}'", input.name(), consumer.name,
            producer.name);
    redirect(second.body, input, between, [&](const Exprs& index) {
      return same_dims(input.dims(), between.dims()) ? index
                                                     : unravel(offset_of(input, index), between.dims());
    });
  }
  joint.name += "+" + second.name;
  joint.outputs = second.outputs;
  joint.temporaries.push_back(between);
  joint.temporaries.insert(joint.temporaries.end(), second.temporaries.begin(), second.temporaries.end());
  std::ranges::move(second.body, std::back_inserter(joint.body));
  make_names_unique(joint);
  return joint;
}

}  // namespace vtakit::kernel
