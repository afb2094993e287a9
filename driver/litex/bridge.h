// A client of LiteX's bridge, litex_server, which reads and writes words on a board's bus. The bridge speaks
// Etherbone over TCP and has no authentication, so this looks for it on loopback only.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "support/file_descriptor.h"

namespace vtakit::litex {

class Bridge {
 public:
  // Fails if another Bridge, of any process, has that port.
  explicit Bridge(uint16_t port);

  const std::string& location() const { return location_; }

  // Addresses count bytes, and are multiples of 4. A write may return before it lands, but nothing overtakes
  // it.
  void read(uint32_t address, std::span<uint32_t> words);
  void write(uint32_t address, std::span<const uint32_t> words);
  uint32_t read(uint32_t address);
  void write(uint32_t address, uint32_t word) { write(address, {&word, 1}); }

 private:
  void send_record(size_t writes, size_t reads, uint32_t address, std::span<const uint32_t> words);
  void receive(std::span<std::byte> bytes);
  void skip_to_reply();
  [[noreturn]] void fail_on_link() const;

  std::string location_;
  FileDescriptor lock_;
  FileDescriptor socket_;
  size_t unanswered_words_ = 0;
};

}  // namespace vtakit::litex
