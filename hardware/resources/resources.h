// What a config's RTL takes on a Xilinx 7-series FPGA, estimated without synthesis. docs/performance.md
// compares the estimate with Yosys.
#pragma once

#include <cstdint>

#include "hardware/config/config.h"

namespace vtakit {

struct Resources {
  int64_t luts = 0;  // those used as RAM included
  int64_t flip_flops = 0;
  int64_t dsps = 0;
  double block_rams = 0;  // of 36 Kibit; one of 18 counts a half
};

Resources estimate_resources(const Config& config);

}  // namespace vtakit
