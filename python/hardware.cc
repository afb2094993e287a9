// Configs, instructions, and launches of programs that are written by hand.

#include <nlohmann/json.hpp>

#include "bindings.h"
#include "boards/board.h"
#include "driver/devices/open.h"
#include "hardware/isa/disassembler.h"
#include "hardware/isa/encoding.h"

namespace vtakit::python {
namespace {

using Fields = std::map<std::string, int64_t>;

Bytes encode_instruction(const Config& config, int opcode, const Fields& fields) {
  require(opcode >= 0 && opcode <= static_cast<int>(Opcode::kGemmX), "there is no opcode {}", opcode);
  const Encoding encoding(config);
  Instruction instruction{.opcode = static_cast<Opcode>(opcode)};
  for (const auto& [name, value] : fields) {
    const Field& field = encoding.field(instruction.opcode, name);
    require(value >= field.min_value() && value <= field.max_value(),
            "{}: {} is {}, and must be from {} to {}", name_of(instruction.opcode), name, value,
            field.min_value(), field.max_value());
    field.set(instruction, value);
  }
  return encoding.encode(std::span(&instruction, 1));
}

Bytes encode_micro_ops(const Config& config, const std::vector<std::array<int32_t, 3>>& indices) {
  std::vector<MicroOp> micro_ops;
  for (const auto& [dst, src, wgt] : indices) micro_ops.push_back({dst, src, wgt});
  return Encoding(config).encode(micro_ops);
}

Memory to_memory(int id) {
  require(id >= 0 && id <= static_cast<int>(Memory::kTable), "there is no memory {}", id);
  return static_cast<Memory>(id);
}

// Returns the memory afterwards, and the report.
nb::tuple launch(const Config& config, const nb::bytes& image, int64_t program_address, int64_t instructions,
                 const std::string& device_name, bool verify) {
  const std::span<const std::byte> before = view_of(image);
  const std::unique_ptr<Device> device = [&] {
    const nb::gil_scoped_release unlocked;
    return open_device(device_name, config, {.verify = verify});
  }();
  const std::unique_ptr<DeviceBuffer> window = device->allocate(std::ssize(before));
  Json report;
  {
    const nb::gil_scoped_release unlocked;
    std::ranges::copy(before, window->bytes().begin());
    device->sync(*window, Sync::kToDevice, 0, std::ssize(before));
    device->launch(*window, program_address, instructions);
    device->wait();
    device->sync(*window, Sync::kToHost, 0, std::ssize(before));
    report["cycles"] = device->cycles().total;
    const Counters counters = device->counters();
    for (const auto& [name, value] : kCounterNames) report["counters"][std::string(name)] = counters.*value;
  }
  return nb::make_tuple(to_bytes(window->bytes()), to_text(report));
}

}  // namespace

void bind_hardware(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def_static("load", [](const std::string& name) { return resolve_config(name).config; })
      .def_static("from_json", [](const std::string& text) { return config_from_json(parse_json(text)); })
      .def("to_json", [](const Config& config) { return to_text(config_to_json(config)); })
      .def("summary", &summarize)
      .def("batch", &Config::batch)
      .def("block_in", &Config::block_in)
      .def("block_out", &Config::block_out)
      .def("depth", [](const Config& config, int memory) { return config.depth(to_memory(memory)); })
      .def("element_bytes",
           [](const Config& config, int memory) { return config.element_bytes(to_memory(memory)); });

  module.def("encode_instruction", [](const Config& config, int opcode, const Fields& fields) {
    return to_bytes(encode_instruction(config, opcode, fields));
  });
  module.def("encode_micro_ops",
             [](const Config& config, const std::vector<std::array<int32_t, 3>>& indices) {
               return to_bytes(encode_micro_ops(config, indices));
             });
  module.def("disassemble", [](const Config& config, const nb::bytes& program) {
    return disassemble(Encoding(config).decode_program(view_of(program)));
  });
  module.def("launch", &launch,
             nb::sig("def launch(config: Config, image: bytes, program_address: int, instructions: int, "
                     "device: str, verify: bool, /) -> tuple[bytes, str]"));
}

}  // namespace vtakit::python
