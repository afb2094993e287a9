// Configs, instructions, and launches of programs that are written by hand.

#include <nlohmann/json.hpp>

#include "bindings.h"
#include "boards/fit.h"
#include "driver/devices/open.h"
#include "hardware/isa/disassembler.h"
#include "hardware/isa/encoding.h"

namespace vtakit::python {
namespace {

using Fields = std::map<std::string, int64_t>;

// `operation` and `memory` come apart from the fields, since they decide which those are.
Bytes encode_instruction(const Config& config, Opcode opcode, const Fields& fields, AluOp operation,
                         Memory memory) {
  const Encoding encoding(config);
  Instruction instruction{.opcode = opcode, .transfer = {.memory = memory}, .operation = operation};
  for (const auto& [name, value] : fields) {
    const Field& field = encoding.field(opcode, name, operation, memory);
    require(value >= field.min_value() && value <= field.max_value(),
            "{}: {} is {}, and must be from {} to {}", name_of(opcode), name, value, field.min_value(),
            field.max_value());
    field.set(instruction, value);
  }
  return encoding.encode(std::span(&instruction, 1));
}

Bytes encode_micro_ops(const Config& config, const std::vector<std::array<int32_t, 3>>& indices) {
  std::vector<MicroOp> micro_ops;
  for (const auto& [dst, src, wgt] : indices) micro_ops.push_back({dst, src, wgt});
  return Encoding(config).encode(micro_ops);
}

// An IntEnum of the manual's names.
template <typename Enum>
void bind_numbers(nb::module_& module, const char* name, const char* doc) {
  nb::enum_<Enum> numbers(module, name, doc, nb::is_arithmetic());
  for (const Enum value : named_values<Enum>()) numbers.value(std::string(name_of(value)).c_str(), value);
}

// The config, and what gives its board again.
std::pair<Config, std::optional<std::string>> to_pair(const NamedConfig& named) {
  return {named.config, named.board ? std::optional(named.board->source) : std::nullopt};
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
  bind_numbers<Opcode>(module, "Opcode", "The kinds of instruction.");
  bind_numbers<Memory>(module, "Memory", "The memory ids of LOAD and STORE.");
  bind_numbers<AluOp>(module, "Alu", "The ALU's operations.");
  bind_numbers<Setting>(module, "Setting", "What SET can set.");

  nb::class_<Config>(module, "Config")
      .def("with_keys",
           [](const Config& base, const std::string& text) { return with_keys(base, parse_json(text)); })
      .def("to_json", [](const Config& config) { return to_text(config_to_json(config)); })
      .def("summary", &summarize)
      .def("batch", &Config::batch)
      .def("block_in", &Config::block_in)
      .def("block_out", &Config::block_out)
      .def("depth", &Config::depth)
      .def("element_bytes", &Config::element_bytes)
      .def("fit_problems", [](const Config& config, const std::string& board) {
        return fit_problems(config, load_board(board));
      });
  module.def("resolve_config", [](const std::string& name) { return to_pair(resolve_config(name)); });
  module.def("resolve_config_keys",
             [](const std::string& text) { return to_pair(resolve_config_keys(parse_json(text))); });

  module.def("encode_instruction",
             [](const Config& config, Opcode opcode, const Fields& fields, AluOp operation, Memory memory) {
               return to_bytes(encode_instruction(config, opcode, fields, operation, memory));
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
