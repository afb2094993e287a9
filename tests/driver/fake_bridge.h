// A test double for litex_server and the system behind it, on a port of loopback. The real ones are under
// `make simulate`, in tests/python/test_litex_project.py.
#pragma once

#include <thread>

#include "support/file_descriptor.h"
#include "test_board.h"

namespace vtakit {

class FakeBridge : public TestBoard {
 public:
  static constexpr uint32_t kMemoryBytes = 1 << 20;

  FakeBridge();
  ~FakeBridge() override;

  std::unique_ptr<Platform> open_platform() override;

  // Set these before a client connects.
  std::string greeting = "CommUART:localhost:1234";
  uint32_t started_dram_bytes = kMemoryBytes;
  int64_t packets_until_hang_up = -1;

 private:
  void serve(int client);
  uint32_t read(uint32_t address);
  void write(uint32_t address, uint32_t word);

  Bytes dram_{kMemoryBytes, kJunk};
  uint32_t clear_start_ = 0;
  FileDescriptor listener_;
  uint16_t port_ = 0;
  std::thread server_;
};

}  // namespace vtakit
