// How a subcommand describes itself. To add one, write its file, declare it in commands.h and list it in
// main.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "api/usage_error.h"
#include "support/output_folder.h"

namespace vtakit::cli {

struct Flag {
  // As the manual writes it: "MODEL" (a required positional), "--verify", "-o,--output DIR".
  std::string usage;
  // Keeps its value when the flag is not given. A vector gathers repeats.
  std::variant<bool*, int64_t*, std::string*, std::vector<std::string>*> target;
  std::string help;
  bool required = false;
  int64_t minimum = 1;  // Of a number.
  // It names what the command writes. That must be no other flag's file, except that of `may_replace`.
  bool is_output = false;
  std::string may_replace;
  // The files that a value stands for besides itself: a model's external data, a folder's samples, or what an
  // output's folder holds already.
  std::function<Paths(const std::filesystem::path&)> files;
  // If the output is a folder: the names that the command takes in it.
  OutputFolder (*folder)(const std::filesystem::path&) = nullptr;
};

inline Flag with_files(Flag flag, std::function<Paths(const std::filesystem::path&)> files) {
  flag.files = std::move(files);
  return flag;
}

inline Flag as_output(Flag flag, std::string may_replace = "") {
  flag.is_output = true;
  flag.may_replace = std::move(may_replace);
  return flag;
}

inline Flag as_output_folder(Flag flag, OutputFolder (*folder)(const std::filesystem::path&)) {
  flag.folder = folder;
  flag.files = [folder](const std::filesystem::path& path) { return existing_files(folder(path)); };
  return as_output(std::move(flag));
}

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
  // Owns what the flags point to.
  std::function<void()> run;
};

// Fills the flags of the command that the arguments name, and returns it. Returns null after --help or
// --version.
const Command* parse_command_line(std::span<const Command> commands, int argc, const char* const* argv);

}  // namespace vtakit::cli
