#include "driver/litex/bridge.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <vector>

#include "support/byte_reader.h"
#include "support/error.h"

namespace vtakit::litex {
namespace {

// Etherbone's magic, version 1, and 32 bits for addresses and for data. All words have their high byte first.
constexpr uint32_t kPacketHeader = 0x4E6F'1044;
constexpr uint32_t kAllByteEnables = 0x0F << 16;
constexpr size_t kMaxRecordWords = 255;
// The server greets a client with the name of its link, such as "CommUART:localhost:1234".
constexpr std::string_view kGreeting = "Comm";
constexpr int kMaxGreetingBytes = 256;

// Writes get no answer, and a serial line is slow. With no more than this queued, silence means a fault.
constexpr size_t kMaxUnansweredWords = 8192;
constexpr timeval kPatience{.tv_sec = 30};

FileDescriptor open_socket(int family) {
  FileDescriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket.is_open()) fail("cannot open a socket: {}", std::strerror(errno));
  return socket;
}

// The server lets its clients' accesses mingle. A name in Linux's abstract namespace is seen by all who share
// this loopback, and ends with its process.
FileDescriptor lock_port(uint16_t port) {
  FileDescriptor lock = open_socket(AF_UNIX);
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "vtakit-litex-{}", port);
  require(::bind(lock.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0,
          "the accelerator is in use by another process or session");
  return lock;
}

}  // namespace

Bridge::Bridge(uint16_t port)
    : location_(fmt::format("127.0.0.1:{}", port)), lock_(lock_port(port)), socket_(open_socket(AF_INET)) {
  constexpr int kOn = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof(kOn));
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket_.get(), SOL_SOCKET, direction, &kPatience, sizeof(kPatience));

  const sockaddr_in server{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&server), sizeof(server)) != 0) {
    fail("cannot reach a bridge at {}: {}; run 'make serve' in the board's project", location_,
         std::strerror(errno));
  }
  std::array<std::byte, kGreeting.size()> greeting{};
  receive(greeting);
  require(as_text(greeting) == kGreeting,
          "what listens at {} is not LiteX's bridge; give its port, as in litex:1234", location_);
}

void Bridge::read(uint32_t address, std::span<uint32_t> words) {
  for (size_t first = 0; first < words.size(); first += kMaxRecordWords) {
    const std::span<uint32_t> part = words.subspan(first, std::min(kMaxRecordWords, words.size() - first));
    for (size_t i = 0; i < part.size(); ++i) part[i] = address + sizeof(uint32_t) * (first + i);
    send_record(0, part.size(), 0, part);

    // The answer is a record that writes the words back.
    skip_to_reply();
    std::array<uint32_t, 3> rest_of_header{};
    receive(std::as_writable_bytes(std::span(rest_of_header)));
    require((ntohl(rest_of_header[1]) & 0xFFFF) == part.size() << 8,
            "the bridge at {} did not answer with the {} words asked for", location_, part.size());
    receive(std::as_writable_bytes(part));
    for (uint32_t& word : part) word = ntohl(word);
    unanswered_words_ = 0;
  }
}

uint32_t Bridge::read(uint32_t address) {
  uint32_t word = 0;
  read(address, {&word, 1});
  return word;
}

void Bridge::write(uint32_t address, std::span<const uint32_t> words) {
  for (size_t first = 0; first < words.size(); first += kMaxRecordWords) {
    const auto part = words.subspan(first, std::min(kMaxRecordWords, words.size() - first));
    send_record(part.size(), 0, address + sizeof(uint32_t) * first, part);
    unanswered_words_ += part.size();
    if (unanswered_words_ > kMaxUnansweredWords) read(address);
  }
}

void Bridge::send_record(size_t writes, size_t reads, uint32_t address, std::span<const uint32_t> words) {
  std::vector<uint32_t> packet{kPacketHeader, 0, static_cast<uint32_t>(kAllByteEnables | writes << 8 | reads),
                               address};
  packet.insert(packet.end(), words.begin(), words.end());
  for (uint32_t& word : packet) word = htonl(word);
  for (auto bytes = std::as_bytes(std::span(packet)); !bytes.empty();) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) fail_on_link();
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
  }
}

void Bridge::receive(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (count == 0) errno = ECONNRESET;
    if (count <= 0 && errno != EINTR) fail_on_link();
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

// Reads up to the end of a packet's first word. Nothing marks the greeting's end, so its rest may come first.
void Bridge::skip_to_reply() {
  uint32_t latest = 0;
  for (int skipped = 0; latest != kPacketHeader; ++skipped) {
    require(skipped < kMaxGreetingBytes,
            "the bridge at {} does not answer in Etherbone with 32-bit addresses", location_);
    std::byte next{};
    receive({&next, 1});
    latest = latest << 8 | std::to_integer<uint32_t>(next);
  }
}

void Bridge::fail_on_link() const {
  const std::string cause =
      errno == EAGAIN ? fmt::format("it was silent for {} s", kPatience.tv_sec) : std::strerror(errno);
  // A late answer must not be taken for that to the next request.
  ::shutdown(socket_.get(), SHUT_RDWR);
  fail("lost the bridge at {}: {}; check the board and its cable, and run 'make serve' again", location_,
       cause);
}

}  // namespace vtakit::litex
