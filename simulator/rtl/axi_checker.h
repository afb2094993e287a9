// The rules of AXI4, and our own limits, that the accelerator must keep on every cycle.
#pragma once

#include <deque>

#include "hardware/config/config.h"
#include "simulator/rtl/bridge/bridge.h"

namespace vtakit::rtl {

class AxiChecker {
 public:
  explicit AxiChecker(const Config& config);

  // Takes the pins as they stand at a clock edge. Fails, naming the rule.
  void observe(const MasterOutputs& master, const MasterInputs& slave);

  bool idle() const { return reads_ == 0 && writes_ == 0; }

 private:
  void check_address(const char* channel, const AddressPins& pins, bool ready, AddressPins& refused) const;
  void check_write_data(const MasterOutputs& master, bool ready);

  int beat_bytes_;
  int max_beats_;
  int max_outstanding_;
  int reads_ = 0;
  int writes_ = 0;

  // What was offered and not taken in the cycle before.
  AddressPins refused_ar_{};
  AddressPins refused_aw_{};
  MasterOutputs refused_w_{};

  // Beats in each burst, by its address and by its data. Either may come first.
  std::deque<int> announced_;
  std::deque<int> sent_;
  int beats_so_far_ = 0;
};

}  // namespace vtakit::rtl
