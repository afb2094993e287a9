#include "runtime/module/module_file.h"

#include "runtime/module/stored_config.h"
#include "support/byte_reader.h"
#include "support/formats/failed_download.h"
#include "support/formats/records.h"

namespace vtakit::runtime {

constexpr RecordFormat kModuleFormat{.magic = "\x89VTAKIT\n",
                                     .version = kModuleVersion,
                                     .noun = "module",
                                     .after_damage = "copy or compile it again",
                                     .after_version = "use a newer one, or compile the model again"};

constexpr const auto& stored_names(Storage /*storage*/) { return kStorageNames; }
constexpr const auto& stored_names(Action /*action*/) { return kActionNames; }
constexpr const auto& stored_names(DeviceKind /*kind*/) { return kDeviceKindNames; }

// The manifest's keys.
void stored_fields(Record<Module> auto& record, auto field) {
  field("inputs", record.inputs);
  field("outputs", record.outputs);
  field("functions", record.functions);
  field("constants", record.constants);
  field("code", record.code);
  field("accelerator", record.accelerator);
  field("layers", record.layers);
  field("notes", record.notes);
  field("attachments", record.attachments);
  field(OptionalKey{"gpu", !record.gpu.kernels.empty()}, record.gpu);
}

void stored_fields(Record<Port> auto& record, auto field) {
  field("name", record.name);
  field("dtype", record.dtype);
  field("shape", record.shape);
  field(OptionalKey{"rows_interact", record.rows_interact}, record.rows_interact);
}

void stored_fields(Record<Function> auto& record, auto field) {
  field("slots", record.slots);
  field("inputs", record.inputs);
  field("outputs", record.outputs);
  field("steps", record.steps);
  field("arena_bytes", record.arena_bytes);
  field("peak_live_bytes", record.peak_live_bytes);
  field(OptionalKey{"gpu_arena_bytes", record.gpu_arena_bytes != 0}, record.gpu_arena_bytes);
}

void stored_fields(Record<Slot> auto& record, auto field) {
  field("name", record.name);
  field("dtype", record.dtype);
  field("shape", record.shape);
  field("storage", record.storage);
  field("location", record.location);
  field(OptionalKey{"on_gpu", record.on_gpu}, record.on_gpu);
}

void stored_fields(Record<Step> auto& record, auto field) {
  field("action", record.action);
  field("name", record.name);
  field("index", record.index);
  field("inputs", record.inputs);
  field("outputs", record.outputs);
  field(OptionalKey{"scan_outputs", record.scan_outputs != 0}, record.scan_outputs);
}

void stored_fields(Record<Code> auto& record, auto field) {
  field("architecture", record.architecture);
  field("features", record.features);
  field("elf", record.elf);
  field("kernels", record.kernels);
}

void stored_fields(Record<Kernel> auto& record, auto field) {
  field("symbol", record.symbol);
  field("failures", record.failures);
}

void stored_fields(Record<GpuCode> auto& record, auto field) {
  field("ptx", record.ptx);
  field("kernels", record.kernels);
}

void stored_fields(Record<GpuKernel> auto& record, auto field) {
  field("symbol", record.symbol);
  field("block", record.block);
  field("failures", record.failures);
}

void stored_fields(Record<Accelerator> auto& record, auto field) {
  field("config", record.config);
  field("image", record.image);
  field("window_bytes", record.window_bytes);
  field("tensors", record.tensors);
  field("launches", record.launches);
}

void stored_fields(Record<DeviceTensor> auto& record, auto field) {
  field("address", record.address);
  field("rows", record.rows);
  field("row_bytes", record.row_bytes);
}

void stored_fields(Record<Launch> auto& record, auto field) {
  field("program_address", record.program_address);
  field("instruction_count", record.instruction_count);
  field("cycles", record.cycles);
}

// A Layer as files hold it, which is as reports show it.
struct StoredLayer {
  std::string name;
  std::string op;
  DeviceKind device = DeviceKind::kCpu;
  std::string strategy;
  std::string reason;
  int64_t macs = 0;
  int64_t cycles = 0;
  int bits = 8;
};

void stored_fields(Record<StoredLayer> auto& record, auto field) {
  field("name", record.name);
  field("op", record.op);
  field("device", record.device);
  field("strategy", record.strategy);
  field("reason", record.reason);
  field("macs", record.macs);
  field("cycles", record.cycles);
  field(OptionalKey{"bits", record.bits > 8}, record.bits);
}

Json to_stored(const Layer& it) {
  return RecordWriter().encode(
      StoredLayer{it.name, it.op, it.device, it.strategy_text(), it.reason, it.macs, it.cycles, it.bits});
}

// The two phrases that this looks for are part of the format.
void from_stored(const Json& json, Layer& layer) {
  constexpr std::string_view kFused = "fused into ";
  const auto it = RecordReader(kModuleFormat.noun).read<StoredLayer>(json);
  layer = {it.name, it.op, it.device, it.strategy, it.reason, it.macs, it.cycles};
  if (layer.is_accelerated()) layer.bits = it.bits;
  if (it.strategy.starts_with(kFused))
    layer.fused_into = std::exchange(layer.strategy, {}).substr(kFused.size());
  for (const ExtensionSwitch& extension : kExtensionSwitches) {
    if (it.reason.find(fmt::format("lacks the {} extension", extension.name)) != std::string::npos) {
      layer.missing_extension = extension.name;
    }
  }
}

namespace {

// vtakit 0.2 recorded rows that interact only as a note, in modules whose symbolic first axes were all 1.
void migrate_interacting_rows(Module& module) {
  const auto records_them = [](const std::string& note) {
    return note.starts_with("The first axis is symbolic, and samples along it may affect one another.");
  };
  if (std::erase_if(module.notes, records_them) == 0) return;
  for (Port& input : module.inputs) input.rows_interact = !input.shape.empty() && input.shape[0] == 1;
}

}  // namespace

bool is_module(std::span<const std::byte> content) {
  return as_text(content).starts_with(kModuleFormat.magic);
}

Bytes serialize_module(const Module& module) { return serialize_record(kModuleFormat, module); }

Module parse_module(std::span<const std::byte> content) {
  require(is_module(content), "this is no vtakit module; make one with `vtakit compile`");
  auto module = parse_record<Module>(kModuleFormat, content);
  with_context("the module is malformed", [&] { validate(module); });
  migrate_interacting_rows(module);
  return module;
}

Module read_module(const std::filesystem::path& path) {
  const Bytes content = read_file(path);
  return with_context(path.string(), [&] {
    if (!is_module(content)) refuse_failed_download(as_text(content));
    return parse_module(content);
  });
}

void write_module(const std::filesystem::path& path, const Module& module) {
  const Bytes content = serialize_module(module);
  require(std::ssize(content) <= kMaxFileBytes, "the module would take {} bytes, past the limit of {}",
          content.size(), kMaxFileBytes);
  write_file(path, content);
}

}  // namespace vtakit::runtime
