// Modules put together by hand.
#pragma once

#include "runtime/module/module.h"

namespace vtakit::runtime {

// y = exp(x) + [0.5, 1.5, 2.5, 3.5], on float32[1x4]. It fails if x[0] is over 100.
Module host_module();

// Uploads uint8[1x4] as two rows at address 64, launches, and downloads the like from address 128.
Module accelerator_module(const Config& config);

}  // namespace vtakit::runtime
