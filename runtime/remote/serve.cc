#include "runtime/remote/serve.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>

#include "driver/devices/open.h"
#include "runtime/exec/session.h"
#include "runtime/remote/messages.h"
#include "runtime/remote/streams.h"
#include "support/stopwatch.h"

namespace vtakit::remote {
namespace {

// Without a terminal, a command gets no signal when its connection goes.
void require_listener() {
  pollfd output{.fd = STDOUT_FILENO};
  require(::poll(&output, 1, 0) <= 0, "the connection has closed");
}

}  // namespace

void serve_run(const std::string& device) {
  const Request request = parse_request(read_to_end(stdin));
  const runtime::Samples samples(request.module.inputs, request.inputs);
  Reply reply{.seconds = std::numeric_limits<double>::infinity()};

  int next_to_count = 0;
  const auto after_launch = [&](const runtime::LaunchRecord& launch) {
    require_listener();
    if (launch.first_sample != 0 || launch.index != next_to_count) return;
    ++next_to_count;
    reply.counters += launch.device.counters();
    reply.cycles += launch.device.cycles().total;
  };
  const int64_t threads = std::min<int64_t>(request.options.threads, runtime::available_threads());
  runtime::Session session(request.module,
                           {.threads = static_cast<int>(threads),
                            .open_device = [&] { return open_device(device, request.options.config); },
                            .after_launch = after_launch});
  session.reserve(samples.count());
  for (int64_t repeat = 0; repeat < request.options.repeat; ++repeat) {
    require_listener();
    const Stopwatch stopwatch;
    reply.outputs = session.run(samples);
    reply.seconds = std::min(reply.seconds, stopwatch.seconds());
  }
  write_all(stdout, serialize_reply(reply));
}

void serve_self_test(const std::string& device) {
  self_test(device, parse_configs(read_to_end(stdin)), print_step);
}

}  // namespace vtakit::remote
