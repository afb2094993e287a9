#include "tvm_profiler.h"

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/text.h"

namespace vtakit::tvm {

union Value {
  int64_t number;
  const char* text;
};
using PackedFunction = int (*)(Value* arguments, int* types, int count, void* result, void* resource);

// TVM's C interface. Weak, so that they are null in a process without TVM.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] int TVMFuncCreateFromCFunc(PackedFunction body, void* resource,
                                                                     void (*finalizer)(void*),
                                                                     void** function);
[[gnu::weak, gnu::visibility("default")]] int TVMFuncRegisterGlobal(const char* name, void* function,
                                                                    int replaces);
[[gnu::weak, gnu::visibility("default")]] int TVMFuncFree(void* function);
[[gnu::weak, gnu::visibility("default")]] int TVMCFuncSetReturn(void* result, Value* values, int* types,
                                                                int count);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int kTextType = 11;

// For each thread, as TVM's simulator keeps them.
thread_local Counters profile;

int clear_profile(Value* /*arguments*/, int* /*types*/, int /*count*/, void* /*result*/, void* /*resource*/) {
  profile = {};
  return 0;
}

int give_profile(Value* /*arguments*/, int* /*types*/, int /*count*/, void* result, void* /*resource*/) {
  std::vector<std::string> members;
  for (const auto& [name, value] : kCounterNames)
    members.push_back(fmt::format("\"{}\": {}", name, profile.*value));
  const std::string json = "{" + join(members, ", ") + "}";
  Value text{.text = json.c_str()};
  int type = kTextType;
  return TVMCFuncSetReturn(result, &text, &type, 1);
}

void register_function(const char* name, PackedFunction body) {
  void* function = nullptr;
  if (TVMFuncCreateFromCFunc(body, nullptr, nullptr, &function) != 0) return;
  TVMFuncRegisterGlobal(name, function, /*replaces=*/1);
  TVMFuncFree(function);
}

[[gnu::constructor]] void register_profiler() {
  if (!is_present()) return;
  register_function("vta.simulator.profiler_clear", clear_profile);
  register_function("vta.simulator.profiler_status", give_profile);
}

}  // namespace

bool is_present() { return TVMFuncCreateFromCFunc != nullptr; }

void add_to_profile(const Counters& counters) { profile += counters; }

}  // namespace vtakit::tvm
