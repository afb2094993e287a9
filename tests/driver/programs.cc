#include "programs.h"

#include <algorithm>

#include "hardware/isa/encoding.h"
#include "support/error.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

Program copy_to(int64_t to) {
  return {{.opcode = Opcode::kLoad, .push_next = true, .transfer = {Memory::kAcc8Bit, 0, 0, 1, 1, 1}},
          {.opcode = Opcode::kStore, .pop_prev = true, .transfer = {Memory::kOut, 0, to, 1, 1, 1}},
          kFinish};
}

void upload(Device& device, DeviceBuffer& window, const Program& program) {
  const std::vector<std::byte> bytes = Encoding(device.config()).encode(program);
  std::ranges::copy(bytes, &window.bytes()[kProgramAddress]);
  device.sync(window, Sync::kToDevice, kProgramAddress, std::ssize(bytes));
}

void run(Device& device, DeviceBuffer& window, const Program& program) {
  upload(device, window, program);
  device.sync(window, Sync::kToDevice, 0, std::ssize(window.bytes()));
  device.launch(window, kProgramAddress, std::ssize(program));
  device.wait();
  device.sync(window, Sync::kToHost, 0, std::ssize(window.bytes()));
}

ProcessResult run_built(std::vector<std::string> words, const std::vector<std::string>& settings) {
  words[0] = built_program(words[0]);
  words.insert(words.begin(), settings.begin(), settings.end());
  words.insert(words.begin(), "env");
  return run_process(words);
}

std::filesystem::path compile_example(const std::filesystem::path& module) {
  const ProcessResult result =
      run_built({"vtakit", "compile", source_dir() / "examples/fashion_mnist/model.onnx", "-o", module,
                 "--config", "classic"});
  require(result.status == 0, "{}", result.err);
  return module;
}

}  // namespace vtakit
