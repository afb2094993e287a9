#include "driver/recorded_stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <nlohmann/json.hpp>

#include "hardware/isa/encoding.h"
#include "hardware/isa/microarchitecture.h"
#include "simulator/behavioural/program.h"
#include "support/error.h"
#include "support/formats/json_input.h"
#include "support/integers.h"
#include "support/text.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

// The original's addresses have 32 bits.
constexpr int64_t kAddressLimit = int64_t{1} << 32;
constexpr int64_t kMaxImageBytes = int64_t{1} << 31;  // of all the files of one list together

// Keys may be in any case. Null if there is none.
const Json* find_member(const Json& object, const std::string& key) {
  if (!object.is_object()) return nullptr;
  if (object.contains(key)) return &object[key];
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    if (to_upper(name) == to_upper(key)) return &value;
  }
  return nullptr;
}

const Json& member(const Json& object, const std::string& key) {
  const Json* value = find_member(object, key);
  require(value != nullptr, "the key \"{}\" is missing", key);
  return *value;
}

int64_t number(const Json& object, const std::string& key, int64_t limit = INT64_MAX) {
  const Json& value = member(object, key);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > static_cast<uint64_t>(limit)) {
    throw KeyError(fmt::format("\"{}\" is {}; it must be a whole number from 0 to {}{}", key, value.dump(),
                               limit, value.is_string() ? ", without quotes" : ""),
                   {key});
  }
  return value.get<int64_t>();
}

// Takes the file's size from `bytes_left`, and leaves its content unread.
MemoryImage locate_image(const fs::path& folder, const Json& entry, int64_t& bytes_left) {
  const Json& file = member(entry, "file");
  if (!file.is_string()) fail("\"file\" is {}; it must be a file's name", file.dump());
  MemoryImage image{file.get<std::string>(), number(entry, "address", kAddressLimit - 1)};

  const fs::path relative = fs::path(image.file).lexically_normal();
  require(!relative.empty() && relative.is_relative() && *relative.begin() != "..",
          "\"{}\" is not a file inside the stream's folder", image.file);
  std::error_code error;
  const auto size_bytes = static_cast<int64_t>(fs::file_size(folder / relative, error));
  require(!error, "{} is missing, or not a regular file", (folder / relative).string());
  require(image.address + size_bytes <= kAddressLimit,
          "the {} bytes of {} at address {} pass the limit of 4 GiB", size_bytes, image.file, image.address);
  bytes_left -= size_bytes;
  require(bytes_left >= 0, "with {}, the list's files are larger than the limit of {} bytes", image.file,
          kMaxImageBytes);
  return image;
}

std::vector<MemoryImage> locate_images(const fs::path& folder, const Json& recording,
                                       const std::string& key) {
  const Json& list = member(recording, key);
  at_key(key, [&] { require(list.is_array(), "\"{}\" must be a list of addresses and files", key); });
  std::vector<MemoryImage> images;
  int64_t bytes_left = kMaxImageBytes;
  for (const Json& entry : list) {
    images.push_back(in_key(key, fmt::format("{}[{}]", key, images.size()), [&] {
      return at_key(std::to_string(images.size()), [&] { return locate_image(folder, entry, bytes_left); });
    }));
  }
  return images;
}

Counters read_counters(const Json& object) {
  Counters counters;
  for (const auto& [name, value] : kCounterNames) counters.*value = number(object, std::string(name));
  return counters;
}

// The program's bytes, within the last image that holds its start.
std::span<const std::byte> find_program(const RecordedStream& stream) {
  const int64_t instruction_bytes = Encoding(stream.config).instruction_bytes();
  for (auto image = stream.memory.rbegin(); image != stream.memory.rend(); ++image) {
    const int64_t offset = stream.program_address - image->address;
    if (offset < 0 || offset >= std::ssize(image->content)) continue;
    const int64_t held = (std::ssize(image->content) - offset) / instruction_bytes;
    require(stream.instruction_count <= held,
            "\"count\" is {}, but {} ends after {} instructions of {} bytes: instruction {} is missing",
            stream.instruction_count, image->file, held, instruction_bytes, held);
    return std::span(image->content).subspan(offset, stream.instruction_count * instruction_bytes);
  }
  fail("no file in \"memory\" holds the program's address, {}", stream.program_address);
}

void read_recording(const fs::path& folder, const Json& recording, RecordedStream& stream) {
  const Json& program = member(recording, "program");
  stream.memory = locate_images(folder, recording, "memory");
  stream.expect = locate_images(folder, recording, "expect");
  in_key("program", "program", [&] {
    stream.program_address = number(program, "address", kAddressLimit - 1);
    stream.instruction_count = number(program, "count", kAddressLimit - 1);
    require(stream.instruction_count <= behavioural::kMaxInstructions,
            "a launch of {} instructions is past the limit of {}", stream.instruction_count,
            with_commas(behavioural::kMaxInstructions));
  });
  for (auto* images : {&stream.memory, &stream.expect}) {
    for (MemoryImage& image : *images)
      image.content = read_file(folder / fs::path(image.file).lexically_normal(), kMaxImageBytes);
  }
  in_key("program", "program", [&] { find_program(stream); });
  if (const Json* counters = find_member(recording, "counters")) {
    stream.counters = in_key("counters", "counters", [&] { return read_counters(*counters); });
  }
  if (const Json* cycles = find_member(recording, "pynq_cycles"); cycles != nullptr && !cycles->is_null()) {
    stream.pynq_cycles = number(recording, "pynq_cycles");
  }
}

void compare(const MemoryImage& expected, std::span<const std::byte> window) {
  const auto actual = window.subspan(expected.address, expected.content.size());
  if (actual.empty() || std::memcmp(actual.data(), expected.content.data(), actual.size()) == 0) return;
  const auto [got, wanted] = std::ranges::mismatch(actual, expected.content);
  int64_t wrong_bytes = 0;
  for (size_t i = 0; i < actual.size(); ++i) wrong_bytes += actual[i] != expected.content[i] ? 1 : 0;
  const int64_t offset = got - actual.begin();
  fail("DRAM differs from {} in {} of {} bytes; the first, at offset {} (address {}), is {} and should be {}",
       expected.file, with_commas(wrong_bytes), with_commas(std::ssize(actual)), offset,
       expected.address + offset, static_cast<int>(static_cast<int8_t>(*got)),
       static_cast<int>(static_cast<int8_t>(*wanted)));
}

}  // namespace

int64_t RecordedStream::window_bytes() const {
  int64_t end = 0;
  for (const auto* images : {&memory, &expect}) {
    for (const MemoryImage& image : *images) end = std::max(end, image.address + std::ssize(image.content));
  }
  return round_up(end, kPageBytes);
}

std::vector<Instruction> RecordedStream::program() const {
  return Encoding(config).decode_program(find_program(*this));
}

RecordedStream load_recorded_stream(const fs::path& folder) {
  std::error_code error;
  require(fs::is_directory(folder, error),
          "{} is not a folder; a recorded stream is a folder with case.json and config.json",
          folder.string());
  RecordedStream stream;
  stream.config = from_json_file(folder / "config.json", config_from_json);
  visit_json_file(folder / "case.json",
                  [&](const Json& recording) { read_recording(folder, recording, stream); });
  return stream;
}

Replay::Replay(const RecordedStream& stream, Device& device) : stream_(stream), device_(device) {
  if (fingerprint(device.config()) != fingerprint(stream.config)) {
    fail("the stream was recorded on other hardware: the device's {}",
         describe_mismatch(device.config(), stream.config));
  }
}

double Replay::run() {
  window_.reset();
  window_ = device_.allocate(stream_.window_bytes());
  for (const MemoryImage& image : stream_.memory) {
    std::ranges::copy(image.content, window_->bytes().begin() + image.address);
    device_.sync(*window_, Sync::kToDevice, image.address, std::ssize(image.content));
  }
  device_.reset();

  const auto start = std::chrono::steady_clock::now();
  device_.launch(*window_, stream_.program_address, stream_.instruction_count);
  device_.wait();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  for (const MemoryImage& image : stream_.expect) {
    device_.sync(*window_, Sync::kToHost, image.address, std::ssize(image.content));
    compare(image, window_->bytes());
  }
  return elapsed.count();
}

}  // namespace vtakit
