// The one way to start another program. The first word of a command is a path, or a name to look for on PATH.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace vtakit {

struct ProcessResult {
  int status = 0;  // as a shell gives it: 128 + N after signal N
  bool signalled = false;
  int64_t peak_memory_bytes = 0;
  std::string out;  // These two are filled by run_process.
  std::string err;
};

// Runs a command to its end, with `input` to read, and keeps what it printed.
ProcessResult run_process(const std::vector<std::string>& command, std::span<const std::byte> input = {});

struct ProcessOptions {
  // The caller's descriptors that become the child's three streams. The caller still owns them.
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
  std::filesystem::path folder;  // to work in, if not the caller's
};

// A child that runs beside its parent. The destructor waits for it.
class Process {
 public:
  // Fails if the program cannot be started.
  Process(const std::vector<std::string>& command, const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  bool has_ended();
  ProcessResult wait();

 private:
  void collect(int wait_flags);

  std::string program_;
  pid_t id_ = 0;
  std::optional<ProcessResult> result_;
};

}  // namespace vtakit
