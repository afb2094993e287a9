// A request that contradicts itself, whatever its files hold.
#pragma once

#include <stdexcept>

namespace vtakit {

// The program ends with status 2 for this, and with 1 for any other exception. Python raises vtakit.Error.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace vtakit
