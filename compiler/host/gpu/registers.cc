// Finds the block's buffers that no two threads share an element of, such as a tile of sums.
#include <algorithm>
#include <optional>

#include "compiler/host/gpu/block.h"
#include "compiler/host/kernel/linear.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Buffer;
using kernel::Expr;
using kernel::Exprs;
using kernel::LinearForm;

// Along one axis of a buffer, the threads of one axis of the block take turns to own `run` elements.
struct Distribution {
  int thread_axis = -1;  // None: every thread that owns an element owns the whole axis there.
  int64_t run = 1;

  bool operator==(const Distribution&) const = default;
};

struct PrivateIndex {
  std::vector<Distribution> distributions;
  Exprs index;  // Among the thread's own elements.
};

// Reads a position as (turn * threads + thread) * run + step, with the step below the run.
bool add_axis(const Launch& launch, const Expr& position, PrivateIndex& own) {
  LinearForm form = linear_form(simplify(position));
  Distribution& distribution = own.distributions.emplace_back();
  for (const int axis : {0, 1, 2}) {
    const Expr& thread = launch.thread_index[axis];
    const std::optional<int64_t> stride = stride_of(to_expr(form), thread);
    if (stride == 0) continue;
    if (!stride || *stride < 0 || distribution.thread_axis >= 0) return false;
    distribution = {axis, *stride};
    std::erase_if(form.terms, [&](const kernel::Term& term) { return same(term.atom, thread); });
  }
  if (distribution.thread_axis < 0) {
    own.index.push_back(position);
    return true;
  }
  const auto [turn, step] = kernel::separate(form, distribution.run * launch.block[distribution.thread_axis]);
  own.index.push_back(turn * distribution.run + step);
  return step->bounds.min >= 0 && step->bounds.max < distribution.run;
}

// Nothing unless the index tells which thread uses it.
std::optional<PrivateIndex> own_index(const Launch& launch, const Exprs& index) {
  PrivateIndex own;
  for (const Expr& position : index) {
    if (!add_axis(launch, position, own)) return {};
  }
  for (const int axis : {0, 1, 2}) {
    if (launch.block[axis] > 1 &&
        std::ranges::count(own.distributions, axis, &Distribution::thread_axis) == 0)
      return {};
  }
  return own;
}

bool privatise(Launch& launch, const Buffer& buffer) {
  kernel::Body& body = launch.thread.body;
  std::vector<Exprs> indices;
  for (const Expr& load : loads_of(body, buffer)) indices.push_back(load->operands);
  for (const kernel::Store* store : stores_in(body)) {
    if (store->buffer == buffer) indices.push_back(store->index);
  }
  std::optional<std::vector<Distribution>> distributions;
  for (const Exprs& index : indices) {
    const std::optional<PrivateIndex> own = own_index(launch, index);
    if (!own || (distributions && *distributions != own->distributions)) return false;
    distributions = own->distributions;
  }
  if (!distributions) return true;

  Exprs dims = buffer.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const auto [thread_axis, run] = (*distributions)[axis];
    if (thread_axis >= 0) dims[axis] = ceil_div(dims[axis], run * launch.block[thread_axis]) * run;
  }
  const Buffer& part = launch.thread.temporaries.emplace_back(buffer.name(), buffer.dtype(), dims);
  redirect(body, buffer, part, [&](const Exprs& index) { return own_index(launch, index).value().index; });
  return true;
}

}  // namespace

void privatise_shared_buffers(Launch& launch) {
  for (const Buffer& buffer : std::exchange(launch.shared, {})) {
    if (!privatise(launch, buffer)) launch.shared.push_back(buffer);
  }
}

}  // namespace vtakit::codegen::gpu
