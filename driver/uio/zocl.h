// Contiguous memory from zocl, the kernel's part of XRT, which PYNQ's and Kria's images come with. It is
// asked directly, since the board's runner is static and so can load no library of XRT's.
#pragma once

#include <optional>

#include "driver/uio/node.h"

namespace vtakit::uio {

// Its device file, if the board has it.
std::optional<std::filesystem::path> find_zocl(const System& system);

// The memory is uncached, and lasts as long as the file is open.
Region allocate_from_zocl(System& system, const File& zocl, uint64_t size_bytes);

}  // namespace vtakit::uio
