// A module's memory on one accelerator, and the copies to and from it.
#pragma once

#include <memory>

#include "driver/device.h"
#include "runtime/module/module.h"

namespace vtakit::runtime {

class DeviceWindow {
 public:
  // Refuses a device of another config before any transfer. Then uploads the weights and instructions.
  DeviceWindow(const Accelerator& accelerator, std::unique_ptr<Device> device);

  Device& device() { return *device_; }

  // These copy one tensor for each of `samples`, which fill the hardware's batch from its first row.
  void upload(const DeviceTensor& tensor, std::span<std::byte* const> samples);
  void download(const DeviceTensor& tensor, std::span<std::byte* const> samples);
  void launch(const Launch& launch);
  // All of the window, as the device sees it now.
  std::span<const std::byte> contents();

 private:
  void sync(const DeviceTensor& tensor, Sync direction);
  void copy(const DeviceTensor& tensor, std::span<std::byte* const> samples, Sync direction);

  int batch_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<DeviceBuffer> buffer_;
};

}  // namespace vtakit::runtime
