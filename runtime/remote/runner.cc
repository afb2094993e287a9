#include "runtime/remote/runner.h"

#include <cstring>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "driver/devices/open.h"
#include "driver/xrt/xrt_platform.h"
#include "runtime/loader/processor.h"
#include "support/byte_reader.h"
#include "support/environment.h"
#include "support/installation.h"

namespace vtakit::remote {
namespace {

namespace fs = std::filesystem;

// A status that neither the runner nor a shell gives.
constexpr int kRunnerAbsent = 99;

fs::path runners_root() { return variable_or("VTAKIT_RUNNERS", installation_root().c_str()); }

fs::path find_runner(std::string_view architecture) {
  const bool is_native = architecture == runtime::kArchitecture;
  const fs::path root = runners_root();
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

struct RemoteFile {
  fs::path path;
  Bytes content;
};

std::string content_name(const Bytes& content) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(as_text(content)));
}

// The runner comes last. It looks for the XRT plugin beside itself, so those two get a folder of their own.
std::vector<RemoteFile> files_to_run(const Address& address, std::string_view architecture,
                                     std::string_view device) {
  std::vector<RemoteFile> files;
  fs::path folder = address.folder;
  const fs::path plugin = runners_root() / "lib" / xrt_driver::kPluginFile;
  if (std::error_code ignored;
      device_kind(device) == "xrt" && architecture == runtime::kArchitecture && fs::exists(plugin, ignored)) {
    Bytes library = read_file(plugin);
    folder /= "xrt-" + content_name(library);
    files.push_back({folder / xrt_driver::kPluginFile, std::move(library)});
  }
  Bytes program = read_file(find_runner(architecture));
  const fs::path path = folder / ("vtakit-run-" + content_name(program));
  files.push_back({path, std::move(program)});
  return files;
}

// Under another name until it is whole and on the disk, so that neither a cut connection nor a cut in power
// leaves a runner that is half there.
void upload(const Address& address, const RemoteFile& file) {
  const std::string script = fmt::format(
      R"(part={1}.$$; mkdir -p {0} && cat > "$part" && test $(wc -c < "$part") -eq {2} && chmod +x "$part" && )"
      R"(sync && mv -f "$part" {1} || {{ rm -f "$part"; false; }})",
      shell_word(file.path.parent_path().string()), shell_word(file.path.string()), file.content.size());
  const ProcessResult outcome = run_script(address, script, file.content);
  require(outcome.status == 0,
          "cannot copy the runner into {} on {}; name another folder, as in ssh://HOST/tmp/vtakit: {}",
          address.folder, address.destination, outcome.err);
}

}  // namespace

ProcessResult start_runner(const Address& address, std::string_view architecture, std::string_view flags,
                           std::span<const std::byte> input) {
  const std::string usual_device = architecture == "x86_64" ? "xrt" : "uio";
  const std::string device = address.device.empty() ? usual_device : address.device;
  const std::vector<RemoteFile> files = files_to_run(address, architecture, device);
  std::string script;
  for (const auto& [path, content] : files) {
    script += fmt::format("test -f {0} && test $(wc -c < {0}) -eq {1} || exit {2}; ",
                          shell_word(path.string()), content.size(), kRunnerAbsent);
  }
  script += fmt::format("{} {} {} --device {}", address.via, shell_word(files.back().path.string()), flags,
                        shell_word(device));

  ProcessResult outcome = run_script(address, script, input);
  if (outcome.status != kRunnerAbsent) return outcome;
  for (const RemoteFile& file : files) upload(address, file);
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
