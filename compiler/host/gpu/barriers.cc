// Derives a block's barriers from what its phases read and write.
#include <algorithm>

#include "compiler/host/gpu/block.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Body;
using kernel::Buffer;

struct Access {
  Buffer buffer;
  bool writes;
  bool by_first_thread;  // Alone.
};
using Accesses = std::vector<Access>;

Accesses accesses_in(const Body& body, const Launch& launch, bool by_first_thread = false) {
  Accesses accesses;
  for (const Buffer& buffer : buffers_in(body)) {
    if (!contains(launch.thread.temporaries, buffer))
      accesses.push_back({buffer, writes(body, buffer), by_first_thread});
  }
  return accesses;
}

bool conflict(const Accesses& earlier, const Accesses& later) {
  return std::ranges::any_of(earlier, [&](const Access& a) {
    return std::ranges::any_of(later, [&](const Access& b) {
      return a.buffer == b.buffer && (a.writes || b.writes) && !(a.by_first_thread && b.by_first_thread);
    });
  });
}

Accesses joined(Accesses a, const Accesses& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// `open` is what other threads may still be doing when one arrives at `body`. Returns the same for its end.
Accesses separate(Body& body, Accesses open, const Launch& launch) {
  Body result;
  for (kernel::Stmt& stmt : body) {
    if (is_bound(stmt)) {
      // A phase that is a sequence has no loops over threads.
      const auto& phase = std::get<kernel::Loop>(stmt);
      const Accesses own = accesses_in(phase.body, launch, phase.role == kernel::Role::kSequential);
      if (conflict(open, own)) {
        result.emplace_back(kernel::Barrier{});
        open.clear();
      }
      open = joined(std::move(open), own);
    } else if (auto* branch = std::get_if<kernel::If>(&stmt)) {
      open = joined(separate(branch->body, open, launch), separate(branch->otherwise, open, launch));
    } else {
      auto& loop = std::get<kernel::Loop>(stmt);
      // Any part of the last iteration may be open at the start of the next.
      const Accesses at_start =
          loop.extent->bounds.max > 1 ? joined(open, accesses_in(loop.body, launch)) : open;
      Accesses at_end = separate(loop.body, at_start, launch);
      open = loop.extent->bounds.min > 0 ? std::move(at_end) : joined(std::move(open), at_end);
    }
    result.push_back(std::move(stmt));
  }
  body = std::move(result);
  return open;
}

}  // namespace

void insert_barriers(Launch& launch) { separate(launch.thread.body, {}, launch); }

}  // namespace vtakit::codegen::gpu
