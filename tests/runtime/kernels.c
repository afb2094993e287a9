/* Kernels written by hand, so that the runtime is tested without the code generator. */
#include <math.h>
#include <stdint.h>

typedef struct Context {
  void (*parallel_for)(const struct Context*, void (*body)(void*, int64_t, int64_t), void*, int64_t);
  void* (*allocate)(const struct Context*, int64_t);
} Context;

static const float kOffsets[4] = {0.5F, 1.5F, 2.5F, 3.5F};

static void add_exponentials(void* closure, int64_t begin, int64_t end) {
  float* const* buffers = (float* const*)closure;
  for (int64_t i = begin; i < end; ++i) buffers[1][i] = expf(buffers[0][i]) + kOffsets[i];
}

/* float32[1x4] -> float32[1x4]. It calls the library, reads a constant, and uses both services. */
int32_t exp_plus_offsets(void* const* buffers, const int64_t* sizes, const Context* context) {
  (void)sizes;
  void** closure = (void**)context->allocate(context, 2 * sizeof(void*));
  if (closure == 0 || (uintptr_t)closure % 64 != 0) return -1;
  if (((const float*)buffers[0])[0] > 100) return 1;
  closure[0] = buffers[0];
  closure[1] = buffers[1];
  context->parallel_for(context, add_exponentials, (void*)closure, 4);
  return 0;
}
