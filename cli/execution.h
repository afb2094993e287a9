// Runs a module on a device, and takes down what the report says about the run.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/model_report.h"
#include "cli/waves.h"
#include "compiler/vta/stored/verifier.h"
#include "driver/devices/open.h"
#include "runtime/exec/session.h"

namespace vtakit::cli {

struct RunFlags {
  std::string device = "sim";
  bool verify = false;
  int64_t threads = runtime::available_threads();
  int64_t repeat = 1;
  std::string waves;
};

// Its first run opens the device, which stays open for the later ones. One thread at a time may use it.
class Executor {
 public:
  explicit Executor(RunFlags options, DeviceOpener opener = open_device)
      : options_(std::move(options)), opener_(std::move(opener)) {}

  // Runs `report.module` on a device of `report.config`. Both must be the same in each call.
  std::vector<Tensor> run(std::span<const Tensor> inputs, ModelReport& report);

 private:
  void open(const runtime::Module& module, const Config& config);
  // Takes the device's figures for the first batch, and verifies every launch if asked to.
  void after_launch(const runtime::LaunchRecord& launch);

  RunFlags options_;
  DeviceOpener opener_;
  bool asks_for_cycles_ = false;
  std::optional<stored::Verifier> verifier_;
  std::optional<runtime::Session> session_;
  // Of the run that is under way.
  ModelReport* report_ = nullptr;
  int next_to_count_ = 0;
  std::mutex worst_error_mutex_;
};

}  // namespace vtakit::cli
