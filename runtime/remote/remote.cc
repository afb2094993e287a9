#include "runtime/remote/remote.h"

#include "runtime/loader/processor.h"
#include "runtime/remote/runner.h"

namespace vtakit::remote {

std::string ask_target(const Address& address) {
  const ProcessResult outcome = run_script(address, "uname -m");
  require_success(address, outcome);
  std::string machine = outcome.out.substr(0, outcome.out.find('\n'));
  if (machine == "aarch64") return machine;
  if (machine == "armv7l" || machine == "armv8l") return "armv7";
  require(machine == runtime::kArchitecture,
          "the processor of {} is {}, for which this vtakit cannot compile", address.destination, machine);
  return "host";
}

Reply run(const Address& address, const runtime::Module& module, std::span<const Tensor> inputs,
          const RunOptions& options) {
  const ProcessResult outcome =
      start_runner(address, module.code.architecture, "--serve", serialize_request(module, inputs, options));
  require_success(address, outcome);
  return with_context("the reply of " + address.destination, [&] {
    Reply reply = parse_reply(std::as_bytes(std::span(outcome.out)));
    require(reply.outputs.size() == module.outputs.size(), "it has {} outputs, not {}", reply.outputs.size(),
            module.outputs.size());
    return reply;
  });
}

void run_self_test(const Address& address, std::string_view target, std::span<const KnownConfig> configs) {
  try {
    const ProcessResult outcome = start_runner(address, target == "host" ? runtime::kArchitecture : target,
                                               "--serve --selftest", serialize_configs(configs));
    fmt::print("{}", outcome.out);
    require_success(address, outcome);
    require(!outcome.out.empty(),
            "the runner on {} reported no step; delete it from {}, and it is copied again",
            address.destination, address.folder);
  } catch (const ConnectionLost& lost) {
    fmt::print("{}", lost.printed());
    fail("{}. If the board hangs, the step after the last one that passed is the cause", lost.what());
  }
}

}  // namespace vtakit::remote
