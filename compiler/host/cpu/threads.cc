// Decides which loops run on several threads.
#include <algorithm>

#include "compiler/host/cpu/rules.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen {
namespace {

using kernel::Loop;

// In statements run, counting a vector as one: some tens of microseconds.
constexpr double kMinWork = 20000;
// Enough iterations to share out evenly.
constexpr int64_t kEnoughIterations = 32;

double work_of(const kernel::Stmt& stmt) {
  double work = 0;
  for (const kernel::Body* body : bodies_of(stmt)) {
    for (const kernel::Stmt& inner : *body) work += work_of(inner);
  }
  const auto* loop = std::get_if<Loop>(&stmt);
  return std::max(work, 1.0) *
         (loop == nullptr || loop->mode == kernel::Mode::kVectorized ? 1 : typical(loop->extent));
}

const Loop* as_free_loop(const kernel::Stmt& stmt) {
  const auto* loop = std::get_if<Loop>(&stmt);
  return loop != nullptr && loop->role == kernel::Role::kSpatial && loop->mode == kernel::Mode::kSerial
             ? loop
             : nullptr;
}

}  // namespace

void share_among_threads(kernel::Schedule& schedule) {
  const kernel::Body nests = schedule.kernel().body;
  for (const kernel::Stmt& stmt : nests) {
    const Loop* loop = as_free_loop(stmt);
    if (loop == nullptr || work_of(stmt) < kMinWork) continue;
    std::string shared = loop->name;
    while (typical(schedule.loop(shared).extent) < kEnoughIterations && loop->body.size() == 1 &&
           loop->locals.empty()) {
      loop = as_free_loop(loop->body.front());
      if (loop == nullptr ||
          !attempt(schedule, [&](kernel::Schedule& trial) { shared = trial.fuse(shared, loop->name); }))
        break;
    }
    schedule.parallel(shared);
  }
}

}  // namespace vtakit::codegen
