// Runs a script on another machine through the user's own ssh, with their keys, agent and config.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/remote/address.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace vtakit::remote {

class ConnectionLost : public Error {
 public:
  ConnectionLost(const std::string& message, std::string printed)
      : Error(message), printed_(std::move(printed)) {}

  // What the script had printed by then.
  const std::string& printed() const { return printed_; }

 private:
  std::string printed_;
};

// One word of a POSIX shell, whatever the text.
std::string shell_word(std::string_view text);

// Runs one line of POSIX shell, which starts in the user's home and reads `input`. What the login prints
// beforehand is left out. Fails if the connection cannot be made, or ends before the script does.
// $VTAKIT_SSH, if set, is the shell command that stands for "ssh".
ProcessResult run_script(const Address& address, const std::string& script,
                         std::span<const std::byte> input = {});

}  // namespace vtakit::remote
