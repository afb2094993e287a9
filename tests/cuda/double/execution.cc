#include "execution.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "support/error.h"

namespace vtakit::cuda_double {
namespace {

constexpr size_t kEnded = SIZE_MAX;

// Regions with memory of their own.
class Memory {
 public:
  explicit Memory(const std::vector<int64_t>& sizes) : bytes_(std::reduce(sizes.begin(), sizes.end())) {
    for (std::byte* next = bytes_.data(); const int64_t size : sizes)
      regions_.emplace_back(std::exchange(next, next + size), size);
  }

  std::span<const Region> regions() const { return regions_; }
  void poison() { std::ranges::fill(bytes_, kPoison); }

 private:
  std::vector<std::byte> bytes_;
  std::vector<Region> regions_;
};

struct Thread {
  std::vector<uint64_t> registers;
  Memory local;
  size_t next = 0;
  int64_t instructions = 0;
};

std::vector<uint32_t> shuffled(int64_t count, std::mt19937& dice) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, dice);
  return order;
}

void set_index(uint64_t* xyz, uint64_t position, const std::array<int64_t, 3>& sizes) {
  for (const int64_t size : sizes) *xyz++ = std::exchange(position, position / size) % size;
}

class Multiprocessor {
 public:
  Multiprocessor(const Entry& entry, std::span<const Region> parameters, std::span<const Region> global,
                 LaunchRecord& launch)
      : entry_(entry),
        launch_(launch),
        shared_(entry.shared_bytes),
        threads_per_block_(launch.threads() / launch.blocks()) {
    spaces_[static_cast<int>(Space::kGlobal)] = global;
    spaces_[static_cast<int>(Space::kShared)] = shared_.regions();
    spaces_[static_cast<int>(Space::kParameter)] = parameters;
    // Without a barrier each thread ends before the next starts, so they can all be one.
    const bool waits = std::ranges::count(entry.code, Opcode::kBarrier, &Instruction::opcode) > 0;
    for (int64_t count = 0; count < (waits ? threads_per_block_ : 1); ++count)
      threads_.push_back({entry.registers, Memory(entry.local_bytes)});
  }

  void run_block(uint32_t block, std::mt19937& dice) {
    shared_.poison();
    for (int64_t barriers = 0;; ++barriers) {
      std::optional<size_t> stop;
      for (const uint32_t position : shuffled(threads_per_block_, dice)) {
        Thread& thread = threads_[position % threads_.size()];
        if (barriers == 0) start(thread, block, position);
        run(thread);
        require(stop.value_or(thread.next) == thread.next, "a block's threads do not meet at one barrier");
        stop = thread.next;
        launch_.most_instructions = std::max(launch_.most_instructions, thread.instructions);
      }
      launch_.barriers = std::max(launch_.barriers, barriers);
      if (stop == kEnded) return;
    }
  }

 private:
  void start(Thread& thread, uint32_t block, uint32_t position) const {
    set_index(&thread.registers[kBlockX], block, launch_.grid);
    set_index(&thread.registers[kThreadX], position, launch_.block);
    thread.local.poison();
    thread.next = 0;
    thread.instructions = 0;
  }

  std::byte* target_of(const Instruction& instruction, const uint64_t* registers) const {
    const Address address{registers[instruction.operands[0]] + instruction.immediate};
    const uint64_t bytes = static_cast<uint64_t>(instruction.type.bits / 8) * instruction.lanes;
    const Space space = address.space();
    require(space > Space::kGeneric && space <= Space::kParameter &&
                (instruction.space == Space::kGeneric || instruction.space == space),
            "a thread follows {:#x}, which is not an address in the GPU's memory", address.bits);
    require((address.offset() & (bytes - 1)) == 0, "{} bytes at {:#x} are misaligned", bytes, address.bits);
    return locate(spaces_[static_cast<int>(space)], address, bytes);
  }

  template <typename Word>
  void access(const Instruction& instruction, uint64_t* registers) const {
    std::byte* memory = target_of(instruction, registers);
    const bool exchanges = instruction.opcode == Opcode::kExchange;
    for (int lane = 0; lane < instruction.lanes; ++lane, memory += sizeof(Word)) {
      uint64_t& value = registers[instruction.operands[1 + lane]];
      const auto stored = static_cast<Word>(exchanges ? registers[instruction.operands[2]] : value);
      Word loaded = 0;
      std::memcpy(&loaded, memory, sizeof loaded);
      if (instruction.opcode != Opcode::kStore) value = extend(loaded, instruction.type);
      if (instruction.opcode != Opcode::kLoad) std::memcpy(memory, &stored, sizeof stored);
    }
  }

  // Up to the next barrier, or the end.
  void run(Thread& thread) {
    spaces_[static_cast<int>(Space::kLocal)] = thread.local.regions();
    uint64_t* const registers = thread.registers.data();
    const Instruction* const code = entry_.code.data();
    for (const Instruction* next = code + thread.next;;) {
      const Instruction& instruction = *next++;
      ++thread.instructions;
      if (((registers[instruction.guard] & 1) != 0) != instruction.runs_if) continue;
      const auto& operands = instruction.operands;
      const int bits = instruction.type.bits;
      if (instruction.opcode >= Opcode::kMove) {
        registers[operands[0]] = compute(instruction, registers);
      } else if (instruction.opcode <= Opcode::kExchange) {
        bits == 32   ? access<uint32_t>(instruction, registers)
        : bits == 64 ? access<uint64_t>(instruction, registers)
        : bits == 16 ? access<uint16_t>(instruction, registers)
                     : access<uint8_t>(instruction, registers);
      } else if (instruction.opcode == Opcode::kBranch) {
        next = code + instruction.immediate;
      } else if (instruction.opcode == Opcode::kUnpack) {
        const uint64_t whole = registers[operands[2]];
        registers[operands[0]] = whole;
        registers[operands[1]] = whole >> bits / 2;
      } else {
        thread.next = instruction.opcode == Opcode::kBarrier ? next - code : kEnded;
        return;
      }
    }
  }

  const Entry& entry_;
  LaunchRecord& launch_;
  Memory shared_;
  int64_t threads_per_block_;
  std::array<std::span<const Region>, 5> spaces_;
  std::vector<Thread> threads_;
};

}  // namespace

std::byte* locate(std::span<const Region> regions, Address address, uint64_t bytes) {
  const Region region = address.region() < regions.size() ? regions[address.region()] : Region();
  require(address.offset() + bytes <= region.size(),
          "{} bytes at {:#x} are outside all memory that is allocated", bytes, address.bits);
  return region.data() + address.offset();
}

void run_launch(const Entry& entry, std::span<const Region> parameters, std::span<const Region> global,
                std::mt19937& dice, LaunchRecord& launch) {
  Multiprocessor processor(entry, parameters, global, launch);
  for (const uint32_t block : shuffled(launch.blocks(), dice)) processor.run_block(block, dice);
}

}  // namespace vtakit::cuda_double
