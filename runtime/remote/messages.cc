#include "runtime/remote/messages.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "runtime/module/module_file.h"
#include "support/byte_reader.h"

namespace vtakit::remote {
namespace {

// Messages are never stored, and both ends come from one checkout, so they need only be told apart from
// another version's. Raise the number with any change.
constexpr int64_t kVersion = 1;
constexpr std::string_view kMagic = "\x89VTAKIT-MESSAGE\n";

// Numbers take eight bytes, whatever the processor.
class Writer {
 public:
  Writer() {
    append(std::as_bytes(std::span(kMagic)));
    number(kVersion);
  }

  void number(int64_t value) { append(std::as_bytes(std::span(&value, 1))); }
  void real(double value) { number(std::bit_cast<int64_t>(value)); }

  void blob(std::span<const std::byte> content) {
    number(std::ssize(content));
    append(content);
  }

  void text(std::string_view text) { blob(std::as_bytes(std::span(text))); }
  void config(const Config& config) { text(config_to_json(config).dump()); }

  void tensors(std::span<const Tensor> tensors) {
    number(std::ssize(tensors));
    for (const Tensor& tensor : tensors) {
      number(static_cast<int64_t>(tensor.dtype()));
      number(tensor.rank());
      for (const int64_t size : tensor.shape()) number(size);
      blob(tensor.bytes());
    }
  }

  Bytes finish() { return std::move(bytes_); }

 private:
  void append(std::span<const std::byte> content) {
    bytes_.insert(bytes_.end(), content.begin(), content.end());
  }

  Bytes bytes_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> content) {
    const size_t start = as_text(content).find(kMagic);
    require(start != std::string_view::npos, "no message came");
    rest_ = content.subspan(start + kMagic.size());
    const int64_t version = number();
    require(version == kVersion,
            "the message has version {}, not {}; build vtakit and its runner from one checkout", version,
            kVersion);
  }

  int64_t number() { return read_at<int64_t>(take(sizeof(int64_t)), 0); }
  double real() { return std::bit_cast<double>(number()); }
  std::span<const std::byte> blob() { return take(number()); }
  std::string text() { return std::string(as_text(blob())); }
  Config config() { return config_from_json(parse_json(text())); }

  std::vector<Tensor> tensors() {
    std::vector<Tensor> tensors;
    for (int64_t left = number(); left > 0; --left) tensors.push_back(tensor());
    return tensors;
  }

 private:
  std::span<const std::byte> take(uint64_t size) {
    require(size <= rest_.size(), "the message is cut short");
    const std::span<const std::byte> taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  Tensor tensor() {
    const int64_t type = number();
    require(is_dtype(type), "the message holds an unknown element type, {}", type);
    Shape shape;
    for (int64_t left = number(); left > 0; --left) shape.push_back(number());
    const std::span<const std::byte> content = blob();
    require(element_count(shape) * size_of(static_cast<DType>(type)) == std::ssize(content),
            "the message holds {} bytes for a tensor of shape {}", content.size(), format_shape(shape));
    Tensor tensor(static_cast<DType>(type), shape);
    std::ranges::copy(content, tensor.bytes().begin());
    return tensor;
  }

  std::span<const std::byte> rest_;
};

}  // namespace

Bytes serialize_request(const runtime::Module& module, std::span<const Tensor> inputs,
                        const RunOptions& options) {
  Writer writer;
  writer.blob(runtime::serialize_module(module));
  writer.tensors(inputs);
  writer.config(options.config);
  writer.number(options.threads);
  writer.number(options.repeat);
  return writer.finish();
}

Request parse_request(std::span<const std::byte> content) {
  Reader reader(content);
  return {.module = runtime::parse_module(reader.blob()),
          .inputs = reader.tensors(),
          .options = {.config = reader.config(), .threads = reader.number(), .repeat = reader.number()}};
}

Bytes serialize_reply(const Reply& reply) {
  Writer writer;
  writer.tensors(reply.outputs);
  writer.real(reply.seconds);
  writer.number(reply.cycles);
  for (const CounterName& counter : kCounterNames) writer.number(reply.counters.*counter.value);
  return writer.finish();
}

Reply parse_reply(std::span<const std::byte> content) {
  Reader reader(content);
  Reply reply{.outputs = reader.tensors(), .seconds = reader.real(), .cycles = reader.number()};
  for (const CounterName& counter : kCounterNames) reply.counters.*counter.value = reader.number();
  return reply;
}

Bytes serialize_configs(std::span<const KnownConfig> configs) {
  Writer writer;
  writer.number(std::ssize(configs));
  for (const auto& [name, config] : configs) {
    writer.text(name);
    writer.config(config);
  }
  return writer.finish();
}

std::vector<KnownConfig> parse_configs(std::span<const std::byte> content) {
  Reader reader(content);
  std::vector<KnownConfig> configs;
  for (int64_t left = reader.number(); left > 0; --left) configs.push_back({reader.text(), reader.config()});
  return configs;
}

}  // namespace vtakit::remote
