#include "runtime/exec/device_window.h"

#include <algorithm>

namespace vtakit::runtime {

DeviceWindow::DeviceWindow(const Accelerator& accelerator, std::unique_ptr<Device> device)
    : batch_(accelerator.config.batch()), device_(std::move(device)) {
  if (fingerprint(device_->config()) != fingerprint(accelerator.config)) {
    fail(
        "the module was compiled for another config: on this device {}; compile the model again with this "
        "device's config",
        describe_mismatch(device_->config(), accelerator.config));
  }
  buffer_ = device_->allocate(accelerator.window_bytes);
  std::ranges::copy(accelerator.image, buffer_->bytes().begin());
  device_->sync(*buffer_, Sync::kToDevice, 0, accelerator.window_bytes);
}

void DeviceWindow::upload(const DeviceTensor& tensor, std::span<std::byte* const> samples) {
  copy(tensor, samples, Sync::kToDevice);
  sync(tensor, Sync::kToDevice);
}

void DeviceWindow::download(const DeviceTensor& tensor, std::span<std::byte* const> samples) {
  sync(tensor, Sync::kToHost);
  copy(tensor, samples, Sync::kToHost);
}

void DeviceWindow::launch(const Launch& launch) {
  device_->launch(*buffer_, launch.program_address, launch.instruction_count);
  device_->wait();
}

std::span<const std::byte> DeviceWindow::contents() {
  device_->sync(*buffer_, Sync::kToHost, 0, std::ssize(buffer_->bytes()));
  return buffer_->bytes();
}

void DeviceWindow::sync(const DeviceTensor& tensor, Sync direction) {
  device_->sync(*buffer_, direction, tensor.address, tensor.rows * tensor.row_bytes * batch_);
}

void DeviceWindow::copy(const DeviceTensor& tensor, std::span<std::byte* const> samples, Sync direction) {
  // With nothing to interleave, the rows are one stretch.
  const int64_t pieces = batch_ == 1 ? 1 : tensor.rows;
  const int64_t piece_bytes = batch_ == 1 ? tensor.rows * tensor.row_bytes : tensor.row_bytes;
  std::byte* const base = buffer_->bytes().data() + tensor.address;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    for (int64_t sample = 0; sample < std::ssize(samples); ++sample) {
      std::byte* const host = samples[sample] + piece * piece_bytes;
      std::byte* const device = base + (piece * batch_ + sample) * piece_bytes;
      if (direction == Sync::kToDevice) {
        std::copy_n(host, piece_bytes, device);
      } else {
        std::copy_n(device, piece_bytes, host);
      }
    }
  }
}

}  // namespace vtakit::runtime
