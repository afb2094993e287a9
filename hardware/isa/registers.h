// The AXI4-Lite registers, for the driver and for the RTL's package. docs/rtl.md says what each does.
#pragma once

#include <cstdint>

#include "hardware/isa/counters.h"

namespace vtakit {

inline constexpr uint32_t kDeviceId = 0x5654414B;  // "VTAK"
inline constexpr uint32_t kIsaVersion = 1;
inline constexpr int kRegisterAddressBits = 12;
inline constexpr int kLogLargestWindow = 36;

// AxCACHE in bits 0 to 3 (modifiable, bufferable) and AxPROT in bits 4 to 6.
inline constexpr uint32_t kDefaultBusAttributes = 0x03;

// Each name and its byte offset. A 64-bit value has its low word first.
#define VTAKIT_REGISTERS(X)   \
  X(Id, 0x00)                 \
  X(IsaVersion, 0x04)         \
  X(Fingerprint, 0x08)        \
  X(Control, 0x10)            \
  X(Status, 0x14)             \
  X(InterruptEnable, 0x18)    \
  X(BaseLow, 0x20)            \
  X(BaseHigh, 0x24)           \
  X(WindowLow, 0x28)          \
  X(WindowHigh, 0x2C)         \
  X(ProgramLow, 0x30)         \
  X(ProgramHigh, 0x34)        \
  X(InstructionCount, 0x38)   \
  X(ReadAhead, 0x3C)          \
  X(BusAttributes, 0x40)      \
  X(FaultCode, 0x48)          \
  X(FaultIndex, 0x4C)         \
  X(LoadActivity, 0x50)       \
  X(ComputeActivity, 0x54)    \
  X(StoreActivity, 0x58)      \
  X(LoadInstruction, 0x60)    \
  X(ComputeInstruction, 0x64) \
  X(StoreInstruction, 0x68)   \
  X(Counters, 0x100)

enum class Register : uint32_t {
#define VTAKIT_ENUMERATOR(name, offset) k##name = (offset),
  VTAKIT_REGISTERS(VTAKIT_ENUMERATOR)
#undef VTAKIT_ENUMERATOR
};

// The register that lies `words` further on.
constexpr Register operator+(Register first, int words) {
  return static_cast<Register>(static_cast<uint32_t>(first) + 4 * words);
}

// Bit numbers.
inline constexpr int kControlStart = 0;
inline constexpr int kControlReset = 1;
inline constexpr int kStatusRunning = 0;
inline constexpr int kStatusDone = 1;
inline constexpr int kStatusFaulted = 2;
inline constexpr int kStatusResetting = 3;

// A module's activity is 0 when it is busy, or else 1 + its Stall.
inline constexpr int kActivityCount = 1 + kStallNames.size();

// The 64-bit counters: cycles, then those of kCounterNames, then each module's cycles in each activity.
inline constexpr int kCycleCounter = 0;
inline constexpr int kFirstWorkCounter = 1;
inline constexpr int kFirstActivityCounter = kFirstWorkCounter + kCounterNames.size();
inline constexpr int kCountersPerUnit = 8;
inline constexpr int kCounterCount = kFirstActivityCounter + kUnitCount * kCountersPerUnit;

constexpr int activity_counter(Unit unit, int activity) {
  return kFirstActivityCounter + static_cast<int>(unit) * kCountersPerUnit + activity;
}

}  // namespace vtakit
