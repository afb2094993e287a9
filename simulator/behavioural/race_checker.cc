#include "simulator/behavioural/race_checker.h"

#include <algorithm>

#include "hardware/isa/fault.h"
#include "simulator/behavioural/steps.h"
#include "support/integers.h"

namespace vtakit::behavioural {

RaceChecker::RaceChecker(const Config& config) : config_(config) { reset(); }

void RaceChecker::reset() {
  for (const Memory memory :
       {Memory::kUop, Memory::kWgt, Memory::kInp, Memory::kAcc, Memory::kTable, Memory::kScale}) {
    buffers_[static_cast<int>(memory)].assign(config_.depth(memory), {});
  }
}

void RaceChecker::begin_launch(std::span<const Instruction> program, int64_t program_begin,
                               int64_t program_end, const Tokens& spare_tokens) {
  program_ = program;
  program_begin_ = program_begin;
  program_end_ = program_end;
  undefined_read_.reset();
  clocks_.fill(kStart);
  for (const TokenQueue queue : kTokenQueues) tokens_[queue].assign(spare_tokens[queue], kStart);
  for (std::vector<History>& buffer : buffers_) {
    for (History& history : buffer) history = {.defined = history.defined};
  }

  dram_pages_.clear();
  for (const Instruction& instruction : program) {
    const Transfer& transfer = instruction.transfer;
    if (instruction.opcode != Opcode::kStore || transfer.x_size == 0) continue;
    for (int64_t y = 0; y < transfer.y_size; ++y) {
      const int64_t first = transfer.dram_base + y * transfer.x_stride;
      const int64_t last_page = (first + transfer.x_size - 1) / kDramPageElements;
      for (int64_t page = first / kDramPageElements; page <= last_page; ++page) dram_pages_.try_emplace(page);
    }
  }
}

void RaceChecker::check(int32_t index, std::span<const MicroOp> micro_ops, const ArrayMode& mode) {
  const Instruction& instruction = program_[index];
  index_ = index;
  unit_ = unit_of(instruction);
  clock_ = clocks_[static_cast<int>(unit_)];
  clock_[static_cast<int>(unit_)] = index;

  const Tokens pops = pops_of(instruction);
  for (const TokenQueue queue : kTokenQueues) {
    if (pops[queue] == 0) continue;
    for (int unit = 0; unit < kUnitCount; ++unit)
      clock_[unit] = std::max(clock_[unit], tokens_[queue].front()[unit]);
    tokens_[queue].pop_front();
  }

  if (instruction.transfer.x_size > 0) {
    instruction.opcode == Opcode::kLoad ? check_load(instruction.transfer)
                                        : check_store(instruction.transfer);
  }
  if (!micro_ops.empty()) check_steps(instruction, micro_ops, mode);

  const Tokens pushes = pushes_of(instruction);
  for (const TokenQueue queue : kTokenQueues) {
    if (pushes[queue] != 0) tokens_[queue].push_back(clock_);
  }
  clocks_[static_cast<int>(unit_)] = clock_;
}

void RaceChecker::end_launch() const {
  if (!undefined_read_) return;
  const auto [reader, place] = *undefined_read_;
  fail("{} reads {} row {}, which was never written since the reset",
       describe_instruction(reader, program_[reader]), name_of(place.memory), place.row);
}

void RaceChecker::check_load(const Transfer& transfer) {
  const int64_t element_bytes = config_.element_bytes(transfer.memory);
  for (int64_t y = 0; y < transfer.y_size; ++y) {
    const int64_t first = transfer.dram_base + y * transfer.x_stride;
    read_dram(first * element_bytes, (first + transfer.x_size) * element_bytes);
  }
  const Memory buffer = buffer_of(transfer.memory);
  const int64_t elements = buffer_elements(config_, transfer);
  for (int64_t i = 0; i < elements; ++i) write(buffer, transfer.sram_base + i);
}

void RaceChecker::check_store(const Transfer& transfer) {
  const int64_t element_bytes = config_.element_bytes(Memory::kOut);
  for (int64_t y = 0; y < transfer.y_size; ++y) {
    const int64_t first = transfer.dram_base + y * transfer.x_stride;
    const int64_t end = first + transfer.x_size;
    if (first * element_bytes < program_end_ && end * element_bytes > program_begin_) {
      fail("race: {} writes over the program at DRAM byte {}, and no token orders fetch",
           describe_instruction(index_, program_[index_]), std::max(first * element_bytes, program_begin_));
    }
    for (int64_t element = first; element < end; ++element) {
      read(Memory::kAcc, transfer.sram_base + y * transfer.x_size + element - first);
      record_write(dram_pages_[element / kDramPageElements][element % kDramPageElements],
                   {Memory::kOut, element});
    }
  }
}

void RaceChecker::check_steps(const Instruction& instruction, std::span<const MicroOp> micro_ops,
                              const ArrayMode& mode) {
  for (int64_t row = instruction.loops.uop_begin; row < instruction.loops.uop_end; ++row)
    read(Memory::kUop, row);
  for (int row = 0; row < table_elements(instruction); ++row) read(Memory::kTable, row);

  const int src_rows = source_rows(instruction);
  const Memory src_buffer = instruction.is_gemm() ? Memory::kInp : Memory::kAcc;
  const bool reads_weights = instruction.is_gemm() && !instruction.reset;
  const bool reads_dst = instruction.is_gemm() || alu_operation(instruction.operation).reads_dst();
  const int log_weights_per_row = instruction.depthwise ? config_.log_block_in : 0;
  for_each_step(config_, instruction, micro_ops, [&](const Step& step) {
    for (int i = 0; i < src_rows; ++i) read(src_buffer, step.src + i);
    if (reads_weights) read(Memory::kWgt, step.wgt >> log_weights_per_row);
    if (mode.requantize && step.starts_run) {
      read(Memory::kScale, mode.scale_element(step.outer, step.run));
      if (buffers_[static_cast<int>(Memory::kAcc)][step.dst].writer == index_) {
        fail("race on ACC row {}: {} requantises it twice", step.dst,
             describe_instruction(index_, instruction));
      }
    }
    if (reads_dst && (!step.overwrites || mode.residual)) read(Memory::kAcc, step.dst);
    write(Memory::kAcc, step.dst);
  });
}

void RaceChecker::read(Memory buffer, int64_t row) {
  History& history = buffers_[static_cast<int>(buffer)][row];
  if (history.readers[static_cast<int>(unit_)] == index_) return;
  record_read(history, {buffer, row});
  if (!history.defined && !undefined_read_) undefined_read_ = {index_, {buffer, row}};
}

void RaceChecker::write(Memory buffer, int64_t row) {
  History& history = buffers_[static_cast<int>(buffer)][row];
  if (history.writer != index_) record_write(history, {buffer, row});
}

void RaceChecker::read_dram(int64_t begin_byte, int64_t end_byte) {
  const int64_t element_bytes = config_.element_bytes(Memory::kOut);
  const int64_t end = ceil_div(end_byte, element_bytes);
  for (int64_t element = begin_byte / element_bytes; element < end;) {
    const auto page = dram_pages_.find(element / kDramPageElements);
    const int64_t stop = std::min(end, round_up(element + 1, kDramPageElements));
    for (; page != dram_pages_.end() && element < stop; ++element) {
      record_read(page->second[element % kDramPageElements], {Memory::kOut, element});
    }
    element = stop;
  }
}

void RaceChecker::record_read(History& history, Place place) {
  if (history.writer > clock_[static_cast<int>(history.writer_unit)]) {
    report_race("reads", place, history.writer, "writes");
  }
  history.readers[static_cast<int>(unit_)] = index_;
}

void RaceChecker::record_write(History& history, Place place) {
  if (history.writer > clock_[static_cast<int>(history.writer_unit)]) {
    report_race("writes", place, history.writer, "writes");
  }
  for (int unit = 0; unit < kUnitCount; ++unit) {
    if (history.readers[unit] > clock_[unit]) report_race("writes", place, history.readers[unit], "reads");
  }
  history.writer = index_;
  history.writer_unit = unit_;
  history.defined = true;
}

void RaceChecker::report_race(std::string_view verb, Place place, int32_t other,
                              std::string_view other_verb) const {
  const std::string where = place.memory == Memory::kOut
                                ? fmt::format("DRAM byte {}", place.row * config_.element_bytes(Memory::kOut))
                                : fmt::format("{} row {}", name_of(place.memory), place.row);
  fail("race on {}: no token orders these two:\n  {} {} it\n  {} {} it", where,
       describe_instruction(other, program_[other]), other_verb,
       describe_instruction(index_, program_[index_]), verb);
}

}  // namespace vtakit::behavioural
