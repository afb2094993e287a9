/* The C interface of vtakit's runtime: load a module that `vtakit compile` wrote, and run it.
 *
 * A module holds machine code. Load only those that you would trust as shared libraries.
 */
#ifndef VTAKIT_VTAKIT_H
#define VTAKIT_VTAKIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are ONNX's. */
enum {
  VTAKIT_FLOAT32 = 1,
  VTAKIT_UINT8 = 2,
  VTAKIT_INT8 = 3,
  VTAKIT_UINT16 = 4,
  VTAKIT_INT16 = 5,
  VTAKIT_INT32 = 6,
  VTAKIT_INT64 = 7,
  VTAKIT_BOOL = 9,
  VTAKIT_FLOAT16 = 10,
  VTAKIT_FLOAT64 = 11,
  VTAKIT_UINT32 = 12,
  VTAKIT_UINT64 = 13,
  VTAKIT_BFLOAT16 = 16
};

/* A view of a row-major array. It owns nothing. */
typedef struct vtakit_tensor {
  const char* name;
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
  size_t size_bytes;
} vtakit_tensor;

/* A loaded module with its memory and its device. One thread at a time may use it. */
typedef struct vtakit_session vtakit_session;

/* Why the last call that failed on this thread did. Valid until the next one fails. */
const char* vtakit_last_error(void);

/* `device` is "sim" (or NULL), "rtl", "uio" or "xrt:FILE.xclbin"; for a module that has no layer on the
 * accelerator, also "cpu" or "cuda". A module that was compiled for a GPU uses one beside any of these. With
 * `threads` 0, there is one for each processor. NULL on failure. */
vtakit_session* vtakit_open(const char* module_path, const char* device, int threads);
/* NULL is allowed. */
void vtakit_close(vtakit_session* session);

/* These four return -1 on failure. */
int vtakit_input_count(const vtakit_session* session);
int vtakit_output_count(const vtakit_session* session);
/* Describes one sample of an input; `data` is NULL. The view lasts as long as the session. */
int vtakit_input(const vtakit_session* session, int index, vtakit_tensor* description);
/* An output of the last run. The view lasts until the next run. */
int vtakit_output(const vtakit_session* session, int index, vtakit_tensor* output);

/* Inputs with a name go to the model's input of that name; those whose name is NULL fill the rest in order.
 * Samples may be stacked along the first axis, and the outputs then are too. Where the model's rows affect
 * one another, as steps in time do, samples need a first axis of their own. Returns 0, or -1 on failure,
 * after which the session can run again. */
int vtakit_run(vtakit_session* session, const vtakit_tensor* inputs, int input_count);

#ifdef __cplusplus
}
#endif

#endif
