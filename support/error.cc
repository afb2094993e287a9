#include "support/error.h"

#include "support/terminal.h"

namespace vtakit {

void throw_error(fmt::string_view format, fmt::format_args args) {
  // Messages quote names from files.
  throw Error(printable(fmt::vformat(format, args)));
}

}  // namespace vtakit
