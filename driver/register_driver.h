// Drives the accelerator through its registers. Every device with real or simulated hardware is this, on a
// platform (driver/platform.h).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "hardware/isa/registers.h"

namespace vtakit {

class RegisterPort {
 public:
  RegisterPort() = default;
  RegisterPort(const RegisterPort&) = delete;
  RegisterPort& operator=(const RegisterPort&) = delete;
  virtual ~RegisterPort() = default;

  virtual uint32_t read(Register address) = 0;
  virtual void write(Register address, uint32_t value) = 0;
  // Returns once the launch is done, or after about this many of the accelerator's cycles.
  virtual void wait_for_interrupt(int64_t cycles) = 0;
};

struct BusWindow {
  uint64_t bus_address = 0;               // as the accelerator sees it; a multiple of 4 KiB
  std::span<const std::byte> host_bytes;  // read only to quote an instruction in an error
  uint32_t bus_attributes = kDefaultBusAttributes;
};

// Fails unless the registers are those of our accelerator, with this version's ISA.
void check_identity(RegisterPort& port);

class RegisterDriver {
 public:
  // Fails, before any transfer, unless the hardware is ours and was built for `config`. Then resets it.
  // The port must outlive the driver.
  RegisterDriver(const Config& config, RegisterPort& port);

  void launch(const BusWindow& window, int64_t program_address, int64_t instruction_count);

  // Raises the hardware's Fault, or an Error if it stops making progress. Either leaves it reset.
  void wait();

  // Abandons any launch, once its bursts in flight have ended.
  void reset();

  bool launched() const { return launched_; }

  // Of the last launch.
  Counters counters();
  Cycles cycles();

 private:
  uint64_t read_pair(Register low);
  void write_pair(Register low, uint64_t value);
  int64_t read_counter(int counter);
  bool status(int bit);

  int64_t progress();
  Instruction instruction_at(int64_t index) const;
  std::string describe_modules();
  [[noreturn]] void raise_fault();

  Config config_;
  RegisterPort& port_;
  int64_t instruction_bytes_;
  bool launched_ = false;
  BusWindow window_;
  std::span<const std::byte> program_;
};

}  // namespace vtakit
