// Reads an operator's options.
#pragma once

#include "compiler/frontend/tflite/file/model.h"
#include "compiler/frontend/tflite/file/table.h"

namespace vtakit::tflite {

// Fills in `options` and `subgraphs` from the operator's table. `operation.op` must be set.
void read_options(const Table& record, Operation& operation, Budget& budget);

}  // namespace vtakit::tflite
