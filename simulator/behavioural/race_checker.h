// Finds accesses that no chain of tokens orders, and reads of rows that nothing wrote.
//
// Each module carries a vector clock, which tokens pass on. Two accesses are ordered only if the later one's
// clock has seen the earlier, so the verdict does not depend on the order in which this model happens to run
// them.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "hardware/isa/array_mode.h"
#include "simulator/behavioural/token_flow.h"

namespace vtakit::behavioural {

class RaceChecker {
 public:
  explicit RaceChecker(const Config& config);

  // Forgets which rows were written.
  void reset();

  // `program` must stay alive through the launch. It lies at DRAM bytes `program_begin` to `program_end`.
  void begin_launch(std::span<const Instruction> program, int64_t program_begin, int64_t program_end,
                    const Tokens& spare_tokens);

  // Call for each instruction, in an order that the tokens allow, with its micro-ops and the mode that it
  // runs in. Fails on a race.
  void check(int32_t index, std::span<const MicroOp> micro_ops, const ArrayMode& mode);

  // Fails if an unwritten row was read. That waits until now because a race, which may show only later, is
  // the better explanation.
  void end_launch() const;

 private:
  static constexpr int32_t kNobody = -1;
  static constexpr int64_t kDramPageElements = 256;

  // For each module, the latest of its instructions that is known to be done.
  using Clock = std::array<int32_t, kUnitCount>;
  static constexpr Clock kStart{kNobody, kNobody, kNobody};

  // The latest accesses to one row of a buffer, or to the DRAM of one OUT element.
  struct History {
    Clock readers = kStart;
    int32_t writer = kNobody;
    Unit writer_unit = Unit::kLoad;
    bool defined = false;
  };

  // Memory::kOut stands for DRAM.
  struct Place {
    Memory memory;
    int64_t row;
  };

  struct UndefinedRead {
    int32_t reader;
    Place place;
  };

  void check_load(const Transfer& transfer);
  void check_store(const Transfer& transfer);
  void check_steps(const Instruction& instruction, std::span<const MicroOp> micro_ops, const ArrayMode& mode);

  void read(Memory buffer, int64_t row);
  void write(Memory buffer, int64_t row);
  void read_dram(int64_t begin_byte, int64_t end_byte);
  void record_read(History& history, Place place);
  void record_write(History& history, Place place);
  [[noreturn]] void report_race(std::string_view verb, Place place, int32_t other,
                                std::string_view other_verb) const;

  Config config_;
  std::array<std::vector<History>, static_cast<size_t>(Memory::kScale) + 1> buffers_;  // by Memory
  // Only the pages that the program stores to can hold a race.
  std::unordered_map<int64_t, std::array<History, kDramPageElements>> dram_pages_;

  std::span<const Instruction> program_;
  int64_t program_begin_ = 0;
  int64_t program_end_ = 0;
  std::array<Clock, kUnitCount> clocks_{};
  std::array<std::deque<Clock>, kTokenQueues.size()> tokens_;
  std::optional<UndefinedRead> undefined_read_;  // the first

  // The instruction being checked.
  int32_t index_ = 0;
  Unit unit_ = Unit::kLoad;
  Clock clock_{};
};

}  // namespace vtakit::behavioural
