#include "driver/uio/zocl.h"

#include <sys/ioctl.h>

#include <cerrno>

#include "support/error.h"
#include "support/text.h"

namespace vtakit::uio {
namespace {

namespace fs = std::filesystem;

// Each request's number among zocl's, and its arguments.
struct CreateRequest {
  static constexpr int kNumber = 0;
  uint64_t size_bytes = 0;
  uint32_t handle = 0;
  uint32_t flags = 0;  // none: uncached, and from the CMA pool unless an xclbin gives bank 0 another place
};

struct MapRequest {
  static constexpr int kNumber = 3;
  uint32_t handle = 0;
  uint32_t padding = 0;
  uint64_t file_offset_bytes = 0;
};

struct InfoRequest {
  static constexpr int kNumber = 5;
  uint32_t handle = 0;
  uint32_t flags = 0;
  uint64_t size_bytes = 0;
  uint64_t address = 0;
};

template <typename Request>
bool ask_zocl(System& system, const File& zocl, Request& request) {
  constexpr int kFirstDrmDriverNumber = 0x40;
  return system.ioctl(zocl.descriptor(), _IOWR('d', kFirstDrmDriverNumber + Request::kNumber, Request),
                      &request) == 0;
}

}  // namespace

std::optional<fs::path> find_zocl(const System& system) {
  for (const fs::path& folder : entries_of(system.path("sys/class/drm"))) {
    const fs::path compatible = folder / "device/of_node/compatible";
    if (folder.filename().string().starts_with("renderD") && is_present(compatible) &&
        read_attribute(compatible).starts_with("xlnx,zocl")) {
      return system.path("dev/dri") / folder.filename();
    }
  }
  return std::nullopt;
}

Region allocate_from_zocl(System& system, const File& zocl, uint64_t size_bytes) {
  CreateRequest created{.size_bytes = size_bytes};
  if (!ask_zocl(system, zocl, created)) {
    if (errno != ENOMEM) fail_on("allocate DMA memory from", zocl.path());
    fail(
        "the kernel's CMA pool has no {} free in one piece; stop what else uses it, such as a notebook, boot "
        "with a "
        "larger cma=, or lower vtakit,dma-bytes in vta.dtsi",
        format_bytes(static_cast<int64_t>(size_bytes)));
  }
  MapRequest mapping{.handle = created.handle};
  InfoRequest info{.handle = created.handle};
  if (!ask_zocl(system, zocl, mapping) || !ask_zocl(system, zocl, info))
    fail_on("locate the DMA memory of", zocl.path());
  return {info.address, size_bytes, static_cast<int64_t>(mapping.file_offset_bytes)};
}

}  // namespace vtakit::uio
