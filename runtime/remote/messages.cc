#include "runtime/remote/messages.h"

#include "runtime/module/module_file.h"
#include "runtime/module/stored_config.h"
#include "support/byte_reader.h"
#include "support/formats/records.h"

namespace vtakit {

void stored_fields(Record<Counters> auto& counters, auto field) {
  for (const auto& [name, value] : kCounterNames) field(std::string(name).c_str(), counters.*value);
}

void stored_fields(Record<KnownConfig> auto& known, auto field) {
  auto& [name, config] = known;
  field("name", name);
  field("config", config);
}

namespace remote {

// A Request whose module is a file, with that file's own version and checks.
struct SentRequest {
  Bytes module;
  std::vector<Tensor> inputs;
  RunOptions options;
};

void stored_fields(Record<SentRequest> auto& request, auto field) {
  field("module", request.module);
  field("inputs", request.inputs);
  field("config", request.options.config);
  field("threads", request.options.threads);
  field("repeat", request.options.repeat);
}

void stored_fields(Record<Reply> auto& reply, auto field) {
  field("outputs", reply.outputs);
  field("seconds", reply.seconds);
  field("cycles", reply.cycles);
  field("counters", reply.counters);
}

namespace {

// Messages are never stored, and both ends come from one checkout.
constexpr RecordFormat kMessageFormat{.magic = "\x89VTAMSG\n",
                                      .version = 1,
                                      .noun = "message",
                                      .after_damage = "check the connection, and run again",
                                      .after_version = "build vtakit and its runner from one checkout"};

template <typename T>
T parse_message(std::span<const std::byte> content) {
  const size_t start = as_text(content).find(kMessageFormat.magic);
  require(start != std::string_view::npos, "no message came");
  return parse_record<T>(kMessageFormat, first_record_file(content.subspan(start)));
}

}  // namespace

Bytes serialize_request(const runtime::Module& module, std::span<const Tensor> inputs,
                        const RunOptions& options) {
  return serialize_record(
      kMessageFormat,
      SentRequest{runtime::serialize_module(module), {inputs.begin(), inputs.end()}, options});
}

Request parse_request(std::span<const std::byte> content) {
  auto sent = parse_message<SentRequest>(content);
  return {runtime::parse_module(sent.module), std::move(sent.inputs), sent.options};
}

Bytes serialize_reply(const Reply& reply) { return serialize_record(kMessageFormat, reply); }

Reply parse_reply(std::span<const std::byte> content) { return parse_message<Reply>(content); }

Bytes serialize_configs(std::span<const KnownConfig> configs) {
  return serialize_record(kMessageFormat, std::vector(configs.begin(), configs.end()));
}

std::vector<KnownConfig> parse_configs(std::span<const std::byte> content) {
  return parse_message<std::vector<KnownConfig>>(content);
}

}  // namespace remote
}  // namespace vtakit
