#include "first_difference.h"

#include <algorithm>

#include "hardware/isa/fault.h"
#include "support/integers.h"

namespace vtakit {
namespace {

constexpr int64_t kLargestElementBytes = 1 << 14;
constexpr int64_t kLongestLoop = 1 << 12;

// Brings buffers out to DRAM, which it extends with zeros, noise, a micro-op and room for every byte of ACC.
// One module works in each of its launches, so tokens left by an unfinished program do no harm.
class Probe {
 public:
  Probe(const Config& config, std::span<const std::byte> dram)
      : config_(config),
        zeros_(round_up(std::ssize(dram), kLargestElementBytes)),
        noise_(zeros_ + kLargestElementBytes),
        micro_op_(noise_ + kLargestElementBytes),
        dump_(micro_op_ + kLargestElementBytes),
        rows_(config.depth(Memory::kAcc)),
        dram_(dump_ + rows_ * config.element_bytes(Memory::kAcc)) {
    std::ranges::copy(dram, dram_.begin());
    std::ranges::copy(noise(kLargestElementBytes, 1), dram_.begin() + noise_);
  }

  void run_and_reveal(Rig& rig, std::span<const Instruction> program) const {
    rig.device().reset();
    std::ranges::copy(dram_, rig.dram().begin());
    launch(rig, {load_one(Memory::kUop, zeros_), over_acc(alu(AluOp::kMul, {}, 0))});
    launch(rig, {program.begin(), program.end()});

    const Instruction& last = program.back();
    if (last.opcode == Opcode::kStore) return;
    if (unit_of(last) == Unit::kLoad && last.transfer.x_size > 0) add_to_acc(rig, last.transfer);
    for (int64_t byte = 0; byte < 4; ++byte) {
      launch(rig, {store(0, dump_ / config_.element_bytes(Memory::kOut) + byte * rows_, rows_)});
      launch(rig, {load_one(Memory::kUop, zeros_), over_acc(alu(AluOp::kShr, {}, 8))});
    }
  }

  const Bytes& dram() const { return dram_; }

 private:
  static void launch(Rig& rig, std::vector<Instruction> program) {
    program.push_back(kFinish);
    rig.run(program);
  }

  Instruction load_one(Memory memory, int64_t address) const {
    return load({memory, 0, address / config_.element_bytes(memory), 1, 1});
  }

  Instruction over_acc(Instruction instruction) const {
    const int64_t inner = std::min(rows_, kLongestLoop);
    instruction.loops = {
        .uop_end = 1, .iter_out = rows_ / inner, .iter_in = inner, .dst_out = inner % rows_, .dst_in = 1};
    return instruction;
  }

  // Multiplies each row that an INP or WGT load wrote by noise.
  void add_to_acc(Rig& rig, const Transfer& loaded) const {
    const bool is_inp = loaded.memory == Memory::kInp;
    const auto first = static_cast<int32_t>(loaded.sram_base);
    const MicroOp micro_op{.src = is_inp ? first : 0, .wgt = is_inp ? 0 : first};
    std::ranges::copy(Encoding(config_).encode(std::span(&micro_op, 1)), rig.dram().begin() + micro_op_);

    const int64_t rows = std::min(loaded.padded_elements(), kLongestLoop);
    launch(rig, {load_one(is_inp ? Memory::kWgt : Memory::kInp, noise_)});
    launch(rig, {load_one(Memory::kUop, micro_op_), gemm({.uop_end = 1,
                                                          .iter_out = 1,
                                                          .iter_in = rows,
                                                          .src_in = static_cast<int64_t>(is_inp),
                                                          .wgt_in = static_cast<int64_t>(!is_inp)})});
  }

  Config config_;
  int64_t zeros_;
  int64_t noise_;
  int64_t micro_op_;
  int64_t dump_;
  int64_t rows_;
  Bytes dram_;
};

}  // namespace

std::string first_difference(const Config& config, std::span<const std::byte> dram,
                             std::span<const Instruction> program, const DeviceMaker& actual,
                             const DeviceMaker& expected) {
  const Probe probe(config, dram);
  Rig actual_rig(actual(), probe.dram());
  Rig expected_rig(expected(), probe.dram());
  for (size_t last = 0; last < program.size(); ++last) {
    const auto outcome = [&](Rig& rig) {
      return error_of([&] { probe.run_and_reveal(rig, program.first(last + 1)); });
    };
    // A beginning may deadlock where the whole does not.
    if (outcome(expected_rig) != "no error") continue;
    const std::string error = outcome(actual_rig);
    const std::string difference = error != "no error" ? error : dram_difference(actual_rig, expected_rig);
    if (!difference.empty()) {
      return fmt::format("the first to differ is {}: {}", describe_instruction(last, program[last]),
                         difference);
    }
  }
  return "";
}

}  // namespace vtakit
