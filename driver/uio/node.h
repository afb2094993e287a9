// The accelerator's node in the device tree, as sysfs shows it once the kernel's UIO driver has taken it.
#pragma once

#include <optional>

#include "driver/uio/system.h"

namespace vtakit::uio {

// One `reg` entry.
struct Region {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  int64_t file_offset_bytes = 0;  // at which the UIO device maps it
};

// docs/drivers.md lists the properties.
struct Node {
  std::filesystem::path device_file;
  Region registers;
  std::optional<Region> reserved_memory;
  uint32_t axi_cache = 0;
  uint32_t axi_prot = 0;
  uint64_t dma_offset = 0;
  uint64_t dma_reach = 0;
  uint64_t dma_bytes = 0;
};

// The accelerator's folder in /sys/class/uio, if it has one.
std::optional<std::filesystem::path> find_uio_folder(const System& system);

std::filesystem::path device_file_of(const System& system, const std::filesystem::path& uio_folder);

// Where there is none, the error says which step of the set-up is missing.
Node read_node(const System& system);

}  // namespace vtakit::uio
