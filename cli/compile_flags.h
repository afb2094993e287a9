// The flags of every command that can compile a model, and what they mean to the compiler.
#pragma once

#include <filesystem>
#include <functional>

#include "cli/command.h"
#include "cli/quantize_flags.h"
#include "compiler/frontend/read_model.h"
#include "compiler/pipeline/compile.h"

namespace vtakit::cli {

struct CompileFlags {
  std::string config;
  std::string target = "host";  // Empty for that of the board which `config` names, if any.
  std::string fallback = "cpu";
  std::vector<std::string> shapes;
  std::vector<std::string> pins;
  std::string schedules;
  std::string dump_schedules;
  bool use_accelerator = true;
  QuantizeFlags quantize;
};

// Heeds --device cpu and --device cuda, which run all of a model there.
CompileFlags for_device(CompileFlags flags, const std::string& device);

// `flags`, then those that set `target`'s config, fallback, pins, schedules and quantising.
std::vector<Flag> with_compile_flags(std::vector<Flag> flags, CompileFlags& target);
// For commands that have no input files to take sizes from.
Flag shape_flag(CompileFlags& target);

// The positional argument that names the model.
Flag model_flag(std::string usage, std::string& target, std::string help);

// Whether the file is meant to be a module, and not a model.
bool is_module_file(const std::filesystem::path& path);
// Refuses the flags that only a compiler could heed.
runtime::Module load_module(const std::filesystem::path& path, const CompileFlags& flags);

// Those of --shape, by input.
std::map<std::string, Shape> given_shapes(const CompileFlags& flags);

using Importer = std::function<Graph(const ParsedModel&)>;

// Imports with the sizes of --shape.
Importer shape_importer(const CompileFlags& flags);
runtime::Module compile_model(const std::filesystem::path& path, const CompileFlags& flags,
                              const Importer& import);

// Does what --dump-schedules asks, if anything.
void dump_schedules(const runtime::Module& module, const CompileFlags& flags);

}  // namespace vtakit::cli
