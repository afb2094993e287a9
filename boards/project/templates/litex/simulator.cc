// Runs the Verilated system, with its serial line on stdin and stdout. The clock stops soon after the line
// falls silent, so a launch advances as the driver polls it, and an idle system takes no processor time.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "Vsystem.h"

namespace {

constexpr int kCyclesBetweenLooks = 32;
constexpr int kSilentCyclesToStop = 2048;

class SerialSystem {
 public:
  // Returns whether a byte moved.
  bool tick() {
    system_.clock = 0;
    system_.serial_sink_valid = received_.empty() ? 0 : 1;
    system_.serial_sink_data = received_.empty() ? 0 : received_.front();
    system_.serial_source_ready = 1;
    system_.eval();
    const bool takes = system_.serial_sink_valid != 0 && system_.serial_sink_ready != 0;
    const bool gives = system_.serial_source_valid != 0;
    if (takes) received_.pop_front();
    if (gives) to_send_.push_back(system_.serial_source_data);
    system_.clock = 1;
    system_.eval();
    return takes || gives;
  }

  // Returns false once the line has closed.
  bool exchange(bool waits) {
    while (!to_send_.empty()) {
      const ssize_t sent = write(STDOUT_FILENO, to_send_.data(), to_send_.size());
      if (sent <= 0) return false;
      to_send_.erase(to_send_.begin(), to_send_.begin() + sent);
    }
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (!received_.empty() || poll(&input, 1, waits ? -1 : 0) <= 0) return true;
    std::array<uint8_t, 4096> bytes{};
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count <= 0) return false;
    received_.assign(bytes.begin(), bytes.begin() + count);
    return true;
  }

 private:
  Vsystem system_;
  std::deque<uint8_t> received_;
  std::vector<uint8_t> to_send_;
};

}  // namespace

int main() {
  SerialSystem system;
  int silent_cycles = 0;
  // The first cycles take the system out of reset, in which it would lose a byte.
  do {
    for (int cycle = 0; cycle < kCyclesBetweenLooks; ++cycle)
      silent_cycles = system.tick() ? 0 : silent_cycles + 1;
  } while (system.exchange(silent_cycles >= kSilentCyclesToStop));
}
