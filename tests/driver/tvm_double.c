/* A test double for TVM, which is not built here: its registry of functions, and a VTA runtime that lays out
 * memory as TVM's does. Like TVM, it loads the driver only once it runs.
 *
 * Usage: tvm_double LIBRARY ELEMENT_BYTES, the size that the runtime takes a tensor's element to have. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vtakit/vta_driver.h"

typedef int (*packed_function)(void* arguments, int* types, int count, void* result, void* resource);

enum {
  kMaxFunctions = 4,
  kTextBytes = 512,
  kTextType = 11,
  kQueueBytes = 1 << 25,
  kRows = 4,
  kTensorBytes = 256
};

static const char* names[kMaxFunctions];
static packed_function functions[kMaxFunctions];
static int registered;

/* NOLINTBEGIN(readability-identifier-naming) */
#pragma GCC visibility push(default)
int TVMFuncCreateFromCFunc(packed_function body, void* resource, void (*finalizer)(void*), void** handle) {
  packed_function* held = (packed_function*)malloc(sizeof(body));
  *held = body;
  *handle = (void*)held;
  return resource != NULL || finalizer != NULL;
}

int TVMFuncRegisterGlobal(const char* name, void* handle, int replaces) {
  names[registered] = name;
  functions[registered++] = *(packed_function*)handle;
  return !replaces;
}

int TVMFuncFree(void* handle) {
  free(handle);
  return 0;
}

int TVMCFuncSetReturn(void* result, const char** values, const int* types, int count) {
  if (count != 1 || types[0] != kTextType) return -1;
  snprintf(result, kTextBytes, "%s", values[0]);
  return 0;
}
#pragma GCC visibility pop
/* NOLINTEND(readability-identifier-naming) */

static void call(const char* name) {
  for (int i = 0; i < registered; ++i) {
    char result[kTextBytes] = "";
    if (strcmp(names[i], name) != 0 || functions[i](NULL, NULL, 0, result, NULL) != 0) continue;
    if (result[0] != 0) puts(result);
    return;
  }
  exit(3);
}

/* One row of kRows elements, in the original's encoding. */
static void transfer(uint64_t* words, uint64_t opcode_and_tokens, uint64_t memory, uint64_t element) {
  words[0] = opcode_and_tokens | memory << 7 | element << 26;
  words[1] = 1 | (uint64_t)kRows << 16 | (uint64_t)kRows << 32;
}

int main(int argc, char** argv) {
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (library == NULL) return 2;
#define DRIVER(function) (__extension__(__typeof__(&(function))) dlsym(library, #function))
  const uint64_t element_bytes = strtoul(argv[2], NULL, 10);

  if (DRIVER(VTAMemAlloc)(kQueueBytes, VTA_CACHED) == NULL) return 1; /* the micro-ops */
  uint64_t* program = DRIVER(VTAMemAlloc)(kQueueBytes, VTA_CACHED);
  char* input = DRIVER(VTAMemAlloc)(kTensorBytes, VTA_CACHED);
  char* output = DRIVER(VTAMemAlloc)(kTensorBytes, VTA_CACHED);
  strcpy(input, "copied");

  enum { kLoad = 0, kStore = 1, kFinish = 3, kPopPrev = 1 << 3, kPushNext = 1 << 6, kOut = 4, kAcc8Bit = 5 };
  transfer(program, kLoad | kPushNext, kAcc8Bit, DRIVER(VTAMemGetPhyAddr)(input) / element_bytes);
  transfer(program + 2, kStore | kPopPrev, kOut, DRIVER(VTAMemGetPhyAddr)(output) / element_bytes);
  program[4] = kFinish;

  VTADeviceHandle device = DRIVER(VTADeviceAlloc)();
  for (int run = 0; run < 3; ++run) {
    if (run == 1) call("vta.simulator.profiler_clear");
    if (DRIVER(VTADeviceRun)(device, DRIVER(VTAMemGetPhyAddr)(program), 3, 0) != 0) return 1;
  }
  puts(output);
  call("vta.simulator.profiler_status");
  return 0;
}
