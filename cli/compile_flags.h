// The flags of every command that can compile a model, and what they mean to the compiler.
#pragma once

#include <filesystem>

#include "api/compile.h"
#include "cli/command.h"
#include "cli/quantize_flags.h"

namespace vtakit::cli {

struct CompileFlags {
  std::string config;
  std::string target;
  std::string fallback = "cpu";
  std::vector<std::string> shapes;
  std::vector<std::string> pins;
  std::string schedules;
  std::string dump_schedules;
  QuantizeFlags quantize;
};

// `flags`, then those that set `target`'s config, fallback, pins, schedules and quantising.
std::vector<Flag> with_compile_flags(std::vector<Flag> flags, CompileFlags& target);
// For commands that have no input files to take sizes from.
Flag shape_flag(CompileFlags& target);

// A flag that names a config. The board file that is its BASE counts among the files that are read.
Flag config_flag(std::string usage, std::string& target, std::string help);

// The positional argument that names the model.
Flag model_flag(std::string usage, std::string& target, std::string help);

// Refuses the flags that only a compiler could heed. Those for pictures need `has_inputs`.
runtime::Module load_module(const std::filesystem::path& path, const CompileFlags& flags,
                            bool has_inputs = false);

// Those of --shape, by input.
std::map<std::string, Shape> given_shapes(const CompileFlags& flags);

api::CompileRequest compile_request(const CompileFlags& flags);

// Quantises first, if the flags say so.
runtime::Module compile_model(const std::filesystem::path& path, const CompileFlags& flags);

// Says so if the file of --config starts from `classic` without a BASE.
void print_config_note(const CompileFlags& flags);

// Does what --dump-schedules asks, if anything.
void dump_schedules(const runtime::Module& module, const CompileFlags& flags);

}  // namespace vtakit::cli
