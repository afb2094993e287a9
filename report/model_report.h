// What the user learns about a model after compiling or running it: as text, and as the JSON of --report.
#pragma once

#include <optional>
#include <string>

#include "compiler/vta/ir/contract.h"
#include "hardware/isa/counters.h"
#include "report/array_use.h"
#include "report/inference_time.h"
#include "runtime/module/module.h"

namespace vtakit {

// Counts of the rows of a classifier's scores.
struct Accuracy {
  int64_t rows = 0;
  int64_t classes = 0;
  int64_t top1 = 0;      // Their label is their best class.
  int64_t top5 = 0;      // It is among the best five.
  int64_t nan_rows = 0;  // They have no best class, and are wrong.
};

struct RunFigures {
  std::string device;
  int64_t samples = 0;
  double seconds = 0;                              // Of the fastest repeat.
  std::optional<accel::WorstErrors> worst_errors;  // With --verify.
  std::optional<Accuracy> accuracy;                // With labels.
  std::string gpu;                                 // Its name, if the module uses one.
};

// Cycles and counters are those of one hardware batch.
struct ModelReport {
  // With the figures that the compiler predicts.
  explicit ModelReport(const runtime::Module& module);

  // For a device other than the one that the module was compiled for. A board brings its own host.
  void run_on(const NamedConfig& device);
  explore::InferenceTime time() const { return explore::estimate_time(module, host, config, cycles); }

  const runtime::Module& module;
  Config config;
  std::vector<explore::ArrayWork> array_work;
  HostRecord host;
  int64_t cycles = 0;
  Counters counters;
  double compile_seconds = 0;
  std::optional<RunFigures> run;
};

std::vector<Instruction> decode_launch(const runtime::Accelerator& accelerator,
                                       const runtime::Launch& launch);

// A line for each layer, then the totals. Long names are shortened unless `full_names`.
std::string to_string(const ModelReport& report, bool full_names = false);
Json to_json(const ModelReport& report);

}  // namespace vtakit
