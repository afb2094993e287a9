// A line of the report: where a layer of the model runs, how, and why.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace vtakit::runtime {

enum class DeviceKind : uint8_t { kVta, kCpu, kCuda };

inline constexpr std::array<std::string_view, 3> kDeviceKindNames{"vta", "cpu", "cuda"};

inline std::string name_of(DeviceKind kind) { return std::string(kDeviceKindNames[static_cast<int>(kind)]); }

struct Layer {
  std::string name;
  std::string op;
  DeviceKind device = DeviceKind::kCpu;
  std::string strategy;  // Empty if it is fused.
  std::string reason;    // For people: why it is not on the accelerator, nor on the GPU if one was asked for.
  int64_t macs = 0;      // The model's own, for one sample.
  int64_t cycles = 0;
  std::string fused_into;         // The accelerator's layer that it is part of, if not its own.
  std::string missing_extension;  // The extension whose lack keeps it off the accelerator, if one does.
  int bits = 0;                   // Of the widest activation of its layer on the accelerator.

  bool is_accelerated() const { return device == DeviceKind::kVta; }
  bool is_fused() const { return !fused_into.empty(); }
  // What reports show as its strategy.
  std::string strategy_text() const { return is_fused() ? "fused into " + fused_into : strategy; }
};

}  // namespace vtakit::runtime
