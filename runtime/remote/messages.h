// What crosses the connection: one request to the runner's standard input, and one reply from its output.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "driver/self_test.h"
#include "hardware/isa/counters.h"
#include "runtime/module/module.h"

namespace vtakit::remote {

struct RunOptions {
  Config config;        // the device's
  int64_t threads = 1;  // at most: the board uses no more than it has processors
  int64_t repeat = 1;
};

struct Request {
  runtime::Module module;
  std::vector<Tensor> inputs;
  RunOptions options;
};

struct Reply {
  std::vector<Tensor> outputs;
  double seconds = 0;  // of the fastest repeat
  // As the device counted them, for the first hardware batch.
  int64_t cycles = 0;
  Counters counters;
};

Bytes serialize_request(const runtime::Module& module, std::span<const Tensor> inputs,
                        const RunOptions& options);
Bytes serialize_reply(const Reply& reply);
// The request for a self-test, whose reply is plain text.
Bytes serialize_configs(std::span<const KnownConfig> configs);

// Each fails unless the message is whole. What comes ahead of it, such as a login script's greeting, is
// skipped.
Request parse_request(std::span<const std::byte> content);
Reply parse_reply(std::span<const std::byte> content);
std::vector<KnownConfig> parse_configs(std::span<const std::byte> content);

}  // namespace vtakit::remote
