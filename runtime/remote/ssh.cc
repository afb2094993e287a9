#include "runtime/remote/ssh.h"

#include <vector>

#include "support/environment.h"

namespace vtakit::remote {
namespace {

// The script prints it first, which shows that the login succeeded.
constexpr std::string_view kGreeting = "vtakit-connected";
constexpr int kSshFailed = 255;

}  // namespace

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

ProcessResult run_script(const Address& address, const std::string& script,
                         std::span<const std::byte> input) {
  const std::string ssh = variable_or("VTAKIT_SSH", "ssh");
  // ssh keeps the first value of an option, so those in $VTAKIT_SSH prevail. With these, a board that falls
  // silent is given up after half a minute.
  std::vector<std::string> words{"/bin/sh", "-c", ssh + R"( "$@")", "sh", "-T"};
  for (const char* option : {"ConnectTimeout=30", "ServerAliveInterval=5", "ServerAliveCountMax=5"}) {
    words.insert(words.end(), {"-o", option});
  }
  if (address.port != 0) words.insert(words.end(), {"-p", std::to_string(address.port)});
  // The login shell may not be a POSIX one. The closing exit keeps sh alive, to give a signal as a status.
  words.insert(words.end(),
               {"--", address.destination,
                "sh -c " + shell_word(fmt::format("printf {}; {}; exit $?", kGreeting, script))});

  ProcessResult outcome = run_process(words, input);
  std::erase(outcome.err, '\r');
  outcome.err.erase(outcome.err.find_last_not_of('\n') + 1);
  const std::string cause = outcome.err.empty() ? "" : ": " + outcome.err;
  const size_t greeting = outcome.out.find(kGreeting);
  require(greeting != std::string::npos, "cannot log in to {}{}", address.destination, cause);
  outcome.out.erase(0, greeting + kGreeting.size());
  if (outcome.signalled || outcome.status == kSshFailed) {
    throw ConnectionLost(
        fmt::format("the connection to {} was lost, so there is no result{}", address.destination, cause),
        outcome.out);
  }
  return outcome;
}

}  // namespace vtakit::remote
