// The C++ interface for writing, scheduling and running kernels: docs/schedules.md. Link vtakit::schedule.
#pragma once

#include "compiler/host/jit/compiled_kernel.h"
#include "compiler/host/jit/cuda_kernel.h"
#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/schedule/schedule.h"
