#include "compiler/host/gpu/rules.h"

#include <algorithm>

#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Definition;
using kernel::Loop;

void collect_free_stages(const kernel::Body& body, std::vector<Definition>& stages) {
  const auto is_serial = [](const Loop& loop) { return loop.mode == kernel::Mode::kSerial; };
  for (const kernel::Stmt& stmt : body) {
    if (is_host_loop(stmt)) collect_free_stages(std::get<Loop>(stmt).body, stages);
    std::optional<Definition> definition = definition_in(stmt);
    if (definition && std::ranges::all_of(definition->axes, is_serial))
      stages.push_back(std::move(*definition));
  }
}

}  // namespace

bool is_host_loop(const kernel::Stmt& stmt) {
  const auto* loop = std::get_if<Loop>(&stmt);
  if (loop == nullptr || loop->role != kernel::Role::kSequential || loop->extent->reads_memory) return false;
  return std::ranges::any_of(loop->body, [](const kernel::Stmt& inner) {
    const auto* nest = std::get_if<Loop>(&inner);
    return nest != nullptr && (nest->role == kernel::Role::kSpatial || is_host_loop(inner));
  });
}

std::vector<Definition> free_stages(const kernel::Kernel& kernel) {
  std::vector<Definition> stages;
  collect_free_stages(kernel.body, stages);
  return stages;
}

std::optional<Definition> free_stage(const kernel::Kernel& kernel, const std::string& stage) {
  for (Definition& definition : free_stages(kernel)) {
    if (definition.store.stage == stage) return std::move(definition);
  }
  return {};
}

int64_t typical_iterations(const std::vector<Loop>& loops) { return Nest{.spatial = loops}.iterations(); }

std::string fuse_all(kernel::Schedule& schedule, const std::vector<std::string>& loops) {
  std::string fused = loops.at(0);
  for (const std::string& inner : std::span(loops).subspan(1)) fused = schedule.fuse(fused, inner);
  return fused;
}

void spread_over_grid(kernel::Schedule& schedule, const std::string& loop) {
  const int64_t most = schedule.loop(loop).extent->bounds.max;
  const auto [blocks, threads] = schedule.split(loop, std::clamp<int64_t>(most, 1, kBlockThreads));
  schedule.bind(blocks, "blockIdx.x");
  schedule.bind(threads, "threadIdx.x");
}

}  // namespace vtakit::codegen::gpu
