// Instructions as text.
#pragma once

#include <span>
#include <string>

#include "hardware/isa/isa.h"

namespace vtakit {

// One line, such as "LOAD INP sram=0 dram=256 size=8x56 stride=56 pad=1,0,1,1 [pop_next push_next]".
std::string disassemble(const Instruction& instruction);

// A line for each instruction, after its index and module.
std::string disassemble(std::span<const Instruction> program);

}  // namespace vtakit
