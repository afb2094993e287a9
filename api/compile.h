// From a model to a module.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "boards/board.h"
#include "compiler/pipeline/compile.h"
#include "data/run_inputs.h"

namespace vtakit::api {

struct CompileRequest {
  NamedConfig hardware{modern_config()};
  std::string target;  // The processor. If empty, the board's, or else this machine's.
  bool use_accelerator = true;
  bool use_gpu = false;                     // For what the accelerator does not take.
  std::map<std::string, std::string> pins;  // By layer: "cpu", "vta" or a strategy.
  std::filesystem::path schedules;
};

// The request for a module that is to run on `device` at once. A board over ssh is asked for its processor.
CompileRequest for_device(CompileRequest request, const std::string& device);

// Move the model in, so that it can be freed once it is imported. `shapes` settles symbolic sizes, by input.
runtime::Module compile(ParsedModel model, const std::map<std::string, Shape>& shapes,
                        const CompileRequest& request);
// Takes symbolic sizes, and inputs that fix a shape or an axis, from `inputs`.
runtime::Module compile_for(ParsedModel model, const RunInputs& inputs, const CompileRequest& request);

// Whether the file is meant to be a module, and not a model.
bool is_module_file(const std::filesystem::path& path);

}  // namespace vtakit::api
