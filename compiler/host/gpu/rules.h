// The parts of schedule_for_gpu, in the order in which they apply. Like the CPU's rules, they look at how a
// stage indexes its buffers, and never at the operator that wrote it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/host/cpu/nest.h"
#include "compiler/host/schedule/stage.h"

namespace vtakit::codegen::gpu {

inline constexpr int64_t kWarp = 32;
inline constexpr int64_t kBlockThreads = 256;

// A sequence, such as a recurrent layer's over time, whose steps are launches. The host runs it.
bool is_host_loop(const kernel::Stmt& stmt);
// The definitions that stand alone, outside all loops but the host's, and that no step has bound. In order.
std::vector<kernel::Definition> free_stages(const kernel::Kernel& kernel);
std::optional<kernel::Definition> free_stage(const kernel::Kernel& kernel, const std::string& stage);
int64_t typical_iterations(const std::vector<kernel::Loop>& loops);

// Makes one loop of a perfect nest.
std::string fuse_all(kernel::Schedule& schedule, const std::vector<std::string>& loops);
// Gives each iteration of `loop` a thread, in as many blocks as that takes.
void spread_over_grid(kernel::Schedule& schedule, const std::string& loop);

// Those that return a string describe what they did for the report. It is empty if they did nothing.

// Multiplies tiles of both operands in shared memory, with a tile of sums in each thread's registers, and
// runs the stage that reads the sums straight from there.
std::string schedule_product(kernel::Schedule& schedule, const std::string& stage);

// Divides a long reduction that has few results into partial ones, so that many blocks can work on it.
void divide_long_reduction(kernel::Schedule& schedule, const std::string& stage);

// Computes a stage row by row, each with the reductions that it alone needs: all of a softmax in one launch.
// A row takes a block whose threads combine their results in shared memory, or where that would not pay, a
// thread.
std::string schedule_rows(kernel::Schedule& schedule, const std::string& stage);

}  // namespace vtakit::codegen::gpu
