// The parts of schedule_for_cpu, in the order in which they apply.
#pragma once

#include <string>
#include <vector>

#include "compiler/host/cpu/cpu_schedule.h"
#include "compiler/host/cpu/nest.h"

namespace vtakit::codegen {

// A shorter loop is not worth vectorizing.
inline constexpr int64_t kMinLanes = 4;

// The buffers through which a call reads constants.
std::vector<kernel::Buffer> constants_of(const Call& call, const std::vector<Value>& values);

// Turns reads of one-element constants into literals.
void embed_scalars(Call& call, const std::vector<Value>& values);

// Inlines the stages that are cheaper to compute where they are read than to store.
void inline_stages(kernel::Schedule& schedule, const std::vector<kernel::Buffer>& constants);

// Makes channels the innermost axis of what convolutions write, and of what follows from that.
void choose_layouts(std::vector<Call>& calls, const std::vector<Value>& values);

// Accumulates a tile in registers, and runs the stage that reads the results straight from there.
// Returns a description for the report, which is empty if the loops were left alone.
std::string schedule_reduction(kernel::Schedule& schedule, const std::string& stage,
                               const std::vector<kernel::Buffer>& constants, const Target& target);

// Returns whether the stage was vectorized.
bool schedule_pointwise(kernel::Schedule& schedule, const std::string& stage, const Target& target);

// Computes now whatever depends on constants alone, into tables that the loops read from start to end.
// That repacks weights. Inputs that are no longer read are dropped.
void tabulate_constants(Call& call, std::vector<Value>& values);

// Shares out the outer loops of the nests that are worth a thread's waking up.
void share_among_threads(kernel::Schedule& schedule);

}  // namespace vtakit::codegen
