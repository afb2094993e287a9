// The ELF relocations that position-independent code uses on x86-64, AArch64 and ARMv7.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vtakit::runtime {

// A stub is a jump to a symbol, however far away, followed by the symbol's address, which also serves as its
// entry in the global offset table.
inline constexpr int64_t kStubBytes = 16;

struct Relocation {
  uint32_t type = 0;
  std::byte* place = nullptr;
  uint64_t symbol = 0;
  int64_t addend = 0;         // ARMv7 keeps it at `place` instead.
  std::byte* stub = nullptr;  // Room for the symbol's stub, near `place`.
  bool imported = false;      // If so, the symbol may be out of a call's reach.
};

// `machine` is ELF's number for the architecture.
void apply(const Relocation& relocation, int machine);

}  // namespace vtakit::runtime
