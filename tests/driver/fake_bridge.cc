#include "fake_bridge.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "driver/litex/litex_platform.h"

namespace vtakit {
namespace {

// Empty once the client has gone.
std::vector<uint32_t> receive_words(int client, size_t count) {
  std::vector<uint32_t> words(count);
  if (::recv(client, words.data(), 4 * count, MSG_WAITALL) != static_cast<ssize_t>(4 * count)) return {};
  for (uint32_t& word : words) word = ntohl(word);
  return words;
}

// A write over TCP returns before it lands. Here each is awaited, so that a test may then look at the board.
class SettledPort : public RegisterPort {
 public:
  explicit SettledPort(RegisterPort& port) : port_(port) {}

  uint32_t read(Register address) override { return port_.read(address); }
  void write(Register address, uint32_t value) override {
    port_.write(address, value);
    port_.read(Register::kId);
  }
  void wait_for_interrupt(int64_t cycles) override { port_.wait_for_interrupt(cycles); }

 private:
  RegisterPort& port_;
};

class SettledPlatform : public Platform {
 public:
  explicit SettledPlatform(std::unique_ptr<Platform> platform)
      : platform_(std::move(platform)), port_(platform_->registers()) {}

  std::string location() const override { return platform_->location(); }
  bool has_real_clock() override { return platform_->has_real_clock(); }
  RegisterPort& registers() override { return port_; }
  DmaMemory memory() override { return platform_->memory(); }
  std::unique_ptr<BusBuffer> allocate(int64_t size_bytes) override { return platform_->allocate(size_bytes); }

 private:
  std::unique_ptr<Platform> platform_;
  SettledPort port_;
};

}  // namespace

FakeBridge::FakeBridge() : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  bench.dram().map(0, dram_);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  require(::bind(listener_.get(), any, size) == 0 && ::listen(listener_.get(), 1) == 0 &&
              ::getsockname(listener_.get(), any, &size) == 0,
          "cannot listen on loopback");
  port_ = ntohs(address.sin_port);
  server_ = std::thread([this] {
    for (int client = 0; (client = ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
         ::close(client))
      serve(client);
  });
}

FakeBridge::~FakeBridge() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  server_.join();
}

std::unique_ptr<Platform> FakeBridge::open_platform() {
  return std::make_unique<SettledPlatform>(litex::open_platform(std::to_string(port_)));
}

// Like LiteX's server, it takes one record a packet.
void FakeBridge::serve(int client) {
  ::send(client, greeting.data(), greeting.size(), MSG_NOSIGNAL);
  for (std::vector<uint32_t> header;
       packets_until_hang_up-- != 0 && !(header = receive_words(client, 4)).empty();) {
    EXPECT_EQ(header[0], 0x4E6F'1044);
    const uint32_t writes = header[2] >> 8 & 0xFF;
    const uint32_t reads = header[2] & 0xFF;
    const std::vector<uint32_t> words = receive_words(client, writes + reads);
    for (uint32_t i = 0; i < writes; ++i) write(header[3] + 4 * i, words.at(i));
    if (reads == 0) continue;
    std::vector<uint32_t> answer{header[0], 0, 0x0F << 16 | reads << 8, 0};
    for (const uint32_t address : words) answer.push_back(read(address));
    for (uint32_t& word : answer) word = htonl(word);
    ::send(client, answer.data(), 4 * answer.size(), MSG_NOSIGNAL);
  }
}

uint32_t FakeBridge::read(uint32_t address) {
  if (address >= litex::kAcceleratorAddress)
    return read_register(address - litex::kAcceleratorAddress, /*driver_polls=*/true);
  if (address < litex::kDramAddress) return address == litex::kDramBytesAddress ? started_dram_bytes : 0;
  uint32_t word = 0;
  std::memcpy(&word, &dram_.at(address - litex::kDramAddress), sizeof(word));
  return word;
}

void FakeBridge::write(uint32_t address, uint32_t word) {
  if (address >= litex::kAcceleratorAddress)
    return write_register(address - litex::kAcceleratorAddress, word);
  if (address == litex::kClearStartAddress) clear_start_ = word;
  if (address == litex::kClearBytesAddress) std::fill_n(&dram_.at(clear_start_), word, std::byte{0});
  if (address >= litex::kDramAddress)
    std::memcpy(&dram_.at(address - litex::kDramAddress), &word, sizeof(word));
}

}  // namespace vtakit
