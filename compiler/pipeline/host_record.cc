#include "compiler/pipeline/host_record.h"

#include "support/byte_reader.h"
#include "support/formats/records.h"

namespace vtakit {

void stored_fields(Record<HostWork> auto& work, auto field) {
  field("macs", work.macs);
  field("bytes", work.bytes);
  field("is_lower_bound", work.is_lower_bound);
}

void stored_fields(Record<HostProcessor> auto& host, auto field) {
  field("name", host.name);
  field("target", host.target);
  field("cores", host.cores);
  field("mhz", host.mhz);
  field("macs_per_core_cycle", host.macs_per_core_cycle);
  field("bytes_per_cycle", host.bytes_per_cycle);
  field("launch_microseconds", host.launch_microseconds);
}

void stored_fields(Record<HostRecord> auto& record, auto field) {
  field("work", record.work);
  field("processor", record.processor);
}

namespace {

constexpr const char* kHostAttachment = "host";

// Each step reads its inputs and writes its outputs once. The steps of a subgraph are left out, as the
// module's layers leave out its multiply-adds.
HostWork count_from_steps(const runtime::Module& module) {
  HostWork work{.is_lower_bound = module.functions.size() > 1};
  for (const runtime::Layer& layer : module.layers) work.macs += layer.is_accelerated() ? 0 : layer.macs;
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
  const std::string text = RecordWriter().encode(record).dump(-1, ' ', false, Json::error_handler_t::replace);
  const auto bytes = std::as_bytes(std::span(text));
  module.attachments[kHostAttachment].assign(bytes.begin(), bytes.end());
}

HostRecord host_record_of(const runtime::Module& module) {
  const auto stored = module.attachments.find(kHostAttachment);
  if (stored == module.attachments.end()) return {count_from_steps(module), default_host()};
  return RecordReader("module's record of the host").read<HostRecord>(parse_json(as_text(stored->second)));
}

}  // namespace vtakit
