#include "runtime/loader/imports.h"

#include <cmath>
#include <cstring>

#include "support/error.h"

// clang-format off
#define VTAKIT_MEMORY_IMPORTS(X) X(memcpy) X(memmove) X(memset)
#define VTAKIT_UNARY_IMPORTS(X)                                                                             \
  X(exp) X(exp2) X(log) X(erf) X(sqrt) X(floor) X(ceil) X(rint) X(trunc) X(sin) X(cos) X(tan) X(asin) X(acos) \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
#define VTAKIT_BINARY_IMPORTS(X) X(pow) X(fmod) X(fmin) X(fmax)
#ifdef __arm__
// The run-time ABI's helpers, for what the Cortex-A9 has no instruction for.
#define VTAKIT_AEABI_IMPORTS(X)                                                                             \
  X(idiv) X(uidiv) X(idivmod) X(uidivmod) X(ldivmod) X(uldivmod) X(l2f) X(l2d) X(ul2f) X(ul2d) X(f2lz)      \
  X(d2lz) X(f2ulz) X(d2ulz) X(memcpy) X(memcpy4) X(memcpy8) X(memmove) X(memmove4) X(memmove8) X(memset)    \
  X(memset4) X(memset8) X(memclr) X(memclr4) X(memclr8)
#else
#define VTAKIT_AEABI_IMPORTS(X)
#endif
// clang-format on

#define VTAKIT_DECLARE(name) extern "C" void __aeabi_##name();
VTAKIT_AEABI_IMPORTS(VTAKIT_DECLARE)

namespace vtakit::runtime {

uintptr_t address_of_import(std::string_view name) {
#define VTAKIT_OFFER(text, function) \
  if (name == (text)) return reinterpret_cast<uintptr_t>(function);
#define VTAKIT_OFFER_PLAIN(function) VTAKIT_OFFER(#function, ::function)
#define VTAKIT_OFFER_UNARY(function) \
  VTAKIT_OFFER(#function, static_cast<double (*)(double)>(std::function)) VTAKIT_OFFER_PLAIN(function##f)
#define VTAKIT_OFFER_BINARY(function)                                             \
  VTAKIT_OFFER(#function, static_cast<double (*)(double, double)>(std::function)) \
  VTAKIT_OFFER_PLAIN(function##f)
#define VTAKIT_OFFER_AEABI(function) VTAKIT_OFFER_PLAIN(__aeabi_##function)

  VTAKIT_MEMORY_IMPORTS(VTAKIT_OFFER_PLAIN)
  VTAKIT_UNARY_IMPORTS(VTAKIT_OFFER_UNARY)
  VTAKIT_BINARY_IMPORTS(VTAKIT_OFFER_BINARY)
  VTAKIT_AEABI_IMPORTS(VTAKIT_OFFER_AEABI)
  // LLVM joins a sine and a cosine of one angle into these.
  VTAKIT_OFFER_PLAIN(sincos)
  VTAKIT_OFFER_PLAIN(sincosf)
  fail("the module's code calls '{}', which this runtime does not offer; use a newer runtime", name);
}

}  // namespace vtakit::runtime
