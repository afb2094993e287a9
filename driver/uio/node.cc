#include "driver/uio/node.h"

#include <unistd.h>

#include <limits>

#include "hardware/isa/registers.h"
#include "support/error.h"
#include "support/files.h"

namespace vtakit::uio {
namespace {

namespace fs = std::filesystem;

// A map's number takes the place of a page's in the file.
std::optional<Region> read_region(const fs::path& uio_folder, int map) {
  const fs::path folder = uio_folder / fmt::format("maps/map{}", map);
  if (!is_present(folder)) return std::nullopt;
  const Region region{read_number(folder / "addr"), read_number(folder / "size"),
                      int64_t{map} * ::sysconf(_SC_PAGESIZE)};
  // Kernels differ in which of the two holds the odd part of an address.
  const uint64_t address = region.address | read_number(folder / "offset");
  require(address % ::sysconf(_SC_PAGESIZE) == 0,
          "the vta node's reg entry at {:#x} must start on a page; correct the overlay", address);
  return region;
}

// One or two cells, each with its high byte first.
uint64_t read_property(const fs::path& uio_folder, std::string_view name, uint64_t if_absent,
                       uint64_t limit) {
  const fs::path path = uio_folder / "device/of_node" / name;
  if (!is_present(path)) return if_absent;
  const Bytes cells = read_file(path);
  uint64_t value = 0;
  for (const std::byte byte : cells) value = value << 8 | std::to_integer<uint64_t>(byte);
  require((cells.size() == 4 || cells.size() == 8) && value <= limit,
          "the vta node's {} must be one number from 0 to {:#x}; correct the overlay", name, limit);
  return value;
}

[[noreturn]] void explain_absence(const System& system) {
  for (const fs::path& device : entries_of(system.path("sys/bus/platform/devices"))) {
    require(device.extension() != ".vta",
            "the device tree has the accelerator ({}), but no UIO driver took it; run 'modprobe -r "
            "uio_pdrv_genirq; modprobe uio_pdrv_genirq of_id=generic-uio', or boot with "
            "uio_pdrv_genirq.of_id=generic-uio",
            device.filename().string());
  }
  fail(
      "no bitstream with the accelerator is loaded: {} has no device named vta; load one with its project's "
      "'make load', or as root by giving the device as uio:DIR/vta.dtbo",
      system.path("sys/class/uio").string());
}

}  // namespace

std::optional<fs::path> find_uio_folder(const System& system) {
  for (const fs::path& folder : entries_of(system.path("sys/class/uio"))) {
    // Some kernels keep the node's address in the name.
    const std::string name = read_attribute(folder / "name");
    if (name == "vta" || name.starts_with("vta@")) return folder;
  }
  return std::nullopt;
}

fs::path device_file_of(const System& system, const fs::path& uio_folder) {
  return system.path("dev") / uio_folder.filename();
}

Node read_node(const System& system) {
  const std::optional<fs::path> folder = find_uio_folder(system);
  if (!folder) explain_absence(system);

  constexpr uint64_t kRegisterBytes = 1 << kRegisterAddressBits;
  const std::optional<Region> registers = read_region(*folder, 0);
  require(registers && registers->size_bytes >= kRegisterBytes,
          "the vta node's first reg entry must cover the {} bytes of registers; correct the overlay",
          kRegisterBytes);

  constexpr uint64_t kUsualDmaBytes = 64 << 20;
  constexpr uint64_t kAny = std::numeric_limits<uint64_t>::max();
  return {.device_file = device_file_of(system, *folder),
          .registers = {registers->address, kRegisterBytes},
          .reserved_memory = read_region(*folder, 1),
          .axi_cache =
              static_cast<uint32_t>(read_property(*folder, "vtakit,axi-cache", kDefaultBusAttributes, 15)),
          .axi_prot = static_cast<uint32_t>(read_property(*folder, "vtakit,axi-prot", 0, 7)),
          .dma_offset = read_property(*folder, "vtakit,dma-offset", 0, kAny),
          .dma_reach = read_property(*folder, "vtakit,dma-reach", kAny, kAny),
          .dma_bytes = read_property(*folder, "vtakit,dma-bytes", kUsualDmaBytes,
                                     std::numeric_limits<uint32_t>::max())};
}

}  // namespace vtakit::uio
