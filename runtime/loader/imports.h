// The library functions that a module's code may call. Stored modules depend on the list: it may only grow.
#pragma once

#include <cstdint>
#include <string_view>

namespace vtakit::runtime {

// Fails for a name that is not on the list.
uintptr_t address_of_import(std::string_view name);

}  // namespace vtakit::runtime
