#include "runtime/remote/runner.h"

#include <cstring>
#include <filesystem>
#include <functional>
#include <string>

#include "runtime/loader/processor.h"
#include "support/byte_reader.h"
#include "support/environment.h"
#include "support/installation.h"

namespace vtakit::remote {
namespace {

namespace fs = std::filesystem;

// A status that neither the runner nor a shell gives.
constexpr int kRunnerAbsent = 99;

fs::path find_runner(std::string_view architecture) {
  const bool is_native = architecture == runtime::kArchitecture;
  const fs::path root = variable_or("VTAKIT_RUNNERS", installation_root().c_str());
  const fs::path runner = fs::path(is_native ? "" : architecture) / "bin/vtakit-run";
  // As in a build folder, or as installed.
  for (const fs::path& path : {root / runner, root / "lib/vtakit" / runner}) {
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  fail(
      "the board needs a runner for {0}, and {1} has none. In vtakit's checkout, build it with "
      "'cmake --preset {2} && cmake --build --preset {2} --target vtakit-run'. If that build folder is "
      "elsewhere, set VTAKIT_RUNNERS to it",
      architecture, root.string(), is_native ? "release" : architecture);
}

// Under another name until it is whole and on the disk, so that neither a cut connection nor a cut in power
// leaves a runner that is half there.
void upload(const Address& address, const Bytes& program, const std::string& path) {
  const std::string script = fmt::format(
      R"(part={1}.$$; mkdir -p {0} && cat > "$part" && test $(wc -c < "$part") -eq {2} && chmod +x "$part" && )"
      R"(sync && mv -f "$part" {1} || {{ rm -f "$part"; false; }})",
      shell_word(address.folder), shell_word(path), program.size());
  const ProcessResult outcome = run_script(address, script, program);
  require(outcome.status == 0,
          "cannot copy the runner into {} on {}; name another folder, as in ssh://HOST/tmp/vtakit: {}",
          address.folder, address.destination, outcome.err);
}

}  // namespace

ProcessResult start_runner(const Address& address, std::string_view architecture, std::string_view flags,
                           std::span<const std::byte> input) {
  const Bytes program = read_file(find_runner(architecture));
  const std::string path =
      fmt::format("{}/vtakit-run-{:016x}", address.folder, std::hash<std::string_view>()(as_text(program)));
  const std::string usual_device = architecture == "x86_64" ? "xrt" : "uio";
  const std::string script =
      fmt::format("test -f {0} && test $(wc -c < {0}) -eq {5} || exit {1}; {2} {0} {3} --device {4}",
                  shell_word(path), kRunnerAbsent, address.via, flags,
                  shell_word(address.device.empty() ? usual_device : address.device), program.size());

  ProcessResult outcome = run_script(address, script, input);
  if (outcome.status != kRunnerAbsent) return outcome;
  upload(address, program, path);
  return run_script(address, script, input);
}

void require_success(const Address& address, const ProcessResult& outcome) {
  constexpr int kWrongUsage = 2;
  constexpr int kCannotExecute = 126;
  constexpr int kSignalled = 128;
  const std::string& host = address.destination;
  if (outcome.status > kSignalled) {
    fail("on {} the runner was ended by a signal ({}){}", host, ::strsignal(outcome.status - kSignalled),
         outcome.err.empty() ? "" : ": " + outcome.err);
  }
  require(outcome.status != kWrongUsage || outcome.err.find("usage: vtakit-run") == std::string::npos,
          "the runner does not know this vtakit's flags; build it again, from the same checkout");
  // Some shells read another processor's program as a script, and give the status of a syntax error.
  require(outcome.status != kCannotExecute && outcome.status != kWrongUsage,
          "{} cannot start the runner; check that the module's --target is the board's processor, and that "
          "{} may hold programs: {}",
          host, address.folder, outcome.err);
  if (outcome.status != 0) {
    fail("on {}: {}", host,
         outcome.err.empty() ? fmt::format("exit status {}", outcome.status) : outcome.err);
  }
}

}  // namespace vtakit::remote
