// Small programs, a module, and ways to run them, that the drivers' tests share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/device.h"
#include "hardware/isa/isa.h"
#include "support/process.h"

namespace vtakit {

using Program = std::vector<Instruction>;

inline constexpr int64_t kProgramAddress = 4096;
inline const Instruction kFinish{.opcode = Opcode::kFinish};

// Copies element 0 of DRAM, which has 16 bytes on `classic`, to element `to`.
Program copy_to(int64_t to);

// Puts the program at kProgramAddress, and syncs that alone.
void upload(Device& device, DeviceBuffer& window, const Program& program);

// With a sync of the whole window before and after.
void run(Device& device, DeviceBuffer& window, const Program& program);

// A program of build/bin, and its arguments, with these NAME=VALUE in its environment.
ProcessResult run_built(std::vector<std::string> words, const std::vector<std::string>& settings = {});

// Compiles the Fashion-MNIST example for `classic`, and returns `module`.
std::filesystem::path compile_example(const std::filesystem::path& module);

}  // namespace vtakit
