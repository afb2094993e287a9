#include "compiler/pipeline/host_record.h"

#include <nlohmann/json.hpp>

#include "support/byte_reader.h"

namespace vtakit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostWork, macs, bytes, is_lower_bound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostProcessor, name, target, cores, mhz, macs_per_core_cycle,
                                   bytes_per_cycle, launch_microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostRecord, work, processor)

namespace {

constexpr const char* kHostAttachment = "host";

// Each step reads its inputs and writes its outputs once. The steps of a subgraph are left out, as the
// module's layers leave out its multiply-adds.
HostWork count_from_steps(const runtime::Module& module) {
  HostWork work{.is_lower_bound = module.functions.size() > 1};
  for (const runtime::Layer& layer : module.layers) work.macs += layer.device == "vta" ? 0 : layer.macs;
  const runtime::Function& model = module.functions[0];
  for (const runtime::Step& step : model.steps) {
    if (step.action == runtime::Action::kView || step.action == runtime::Action::kShape) continue;
    for (const std::vector<int>* slots : {&step.inputs, &step.outputs}) {
      for (const int index : *slots) {
        const runtime::Slot& slot = model.slots[index];
        work.bytes += slot.is_static() ? slot.size_bytes() : 0;
        work.is_lower_bound |= !slot.is_static();
      }
    }
  }
  return work;
}

}  // namespace

void attach_host_record(runtime::Module& module, const HostRecord& record) {
  const std::string text = nlohmann::json(record).dump();
  const auto bytes = std::as_bytes(std::span(text));
  module.attachments[kHostAttachment].assign(bytes.begin(), bytes.end());
}

HostRecord host_record_of(const runtime::Module& module) {
  const auto stored = module.attachments.find(kHostAttachment);
  if (stored == module.attachments.end()) return {count_from_steps(module), default_host()};
  try {
    return nlohmann::json::parse(as_text(stored->second)).get<HostRecord>();
  } catch (const nlohmann::json::exception& error) {
    fail("the module's record of the host's work is malformed: {}", error.what());
  }
}

}  // namespace vtakit
