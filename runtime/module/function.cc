#include "runtime/module/function.h"

#include <algorithm>

#include "support/table.h"
#include "support/text.h"

namespace vtakit::runtime {
namespace {

std::string format_slots(const std::vector<int>& slots) {
  std::vector<std::string> names;
  for (const int slot : slots) names.push_back(fmt::format("%{}", slot));
  return join(names, " ");
}

std::string format_place(const Slot& slot) {
  switch (slot.storage) {
    case Storage::kArena:
      return fmt::format("arena {}..{}", slot.location, slot.location + slot.size_bytes());
    case Storage::kConstant: return fmt::format("constant {}", slot.location);
    default: return "bound at run time";
  }
}

}  // namespace

bool Slot::is_static() const { return std::ranges::count(shape, kRunTimeSize) == 0; }

std::string format_type(DType dtype, const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == kRunTimeSize ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", name_of(dtype), join(sizes, "x"));
}

std::string to_string(const Function& function) {
  Table slots({"tensor", "type", "place", "name"});
  for (size_t index = 0; index < function.slots.size(); ++index) {
    const Slot& slot = function.slots[index];
    slots.add_row({fmt::format("%{}", index), format_type(slot.dtype, slot.shape),
                   (slot.on_gpu ? "GPU " : "") + format_place(slot), slot.name});
  }
  Table steps({"step", "reads", "writes", "layer"});
  steps.add_row({"enter", "", format_slots(function.inputs)});
  for (const Step& step : function.steps) {
    std::string action(kActionNames[static_cast<int>(step.action)]);
    if (step.action != Action::kView && step.action != Action::kCopy)
      action += fmt::format(" {}", step.index);
    steps.add_row({action, format_slots(step.inputs), format_slots(step.outputs), step.name});
  }
  steps.add_row({"return", format_slots(function.outputs)});
  const std::string gpu_arena =
      function.gpu_arena_bytes > 0
          ? fmt::format("GPU arena of {} bytes\n", with_commas(function.gpu_arena_bytes))
          : "";
  return fmt::format("arena of {} bytes; at most {} are alive at once\n{}\n{}\n{}",
                     with_commas(function.arena_bytes), with_commas(function.peak_live_bytes), gpu_arena,
                     slots.to_string(), steps.to_string());
}

}  // namespace vtakit::runtime
