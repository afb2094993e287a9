// Finds the vtakit-run that was built for a board's processor, and starts it there.
#pragma once

#include <span>
#include <string_view>

#include "runtime/remote/ssh.h"

namespace vtakit::remote {

// Runs the runner with `flags` and the address's device, and gives it `input`. It is copied to the board
// first, unless this very build is there already.
ProcessResult start_runner(const Address& address, std::string_view architecture, std::string_view flags,
                           std::span<const std::byte> input);

// Fails, with what the command said, unless its status is 0.
void require_success(const Address& address, const ProcessResult& outcome);

}  // namespace vtakit::remote
