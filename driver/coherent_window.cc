#include "driver/coherent_window.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "hardware/isa/microarchitecture.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit {
namespace {

struct Range {
  int64_t begin;
  int64_t end;
};

// Instructions count in elements, so an operand must start on one. WGT's can exceed a page; no other's can.
int64_t alignment_of(const Config& config) {
  return std::max<int64_t>(kPageBytes, config.element_bytes(Memory::kWgt));
}

// From the first byte that a transfer touches to its last, as far as they lie in the window.
Range range_of(const Config& config, const Transfer& transfer, int64_t window_bytes) {
  if (transfer.x_size == 0 || transfer.y_size == 0 || !is_known(transfer.memory, config.extensions))
    return {};
  const int64_t element_bytes = config.element_bytes(transfer.memory);
  const int64_t end = transfer.dram_base + transfer.dram_elements();
  return {std::min(transfer.dram_base * element_bytes, window_bytes),
          std::min(end * element_bytes, window_bytes)};
}

// Joins those with less than a page between them, which is cheaper to copy than to make another call for.
std::vector<Range> merged(std::vector<Range> ranges) {
  std::erase_if(ranges, [](const Range& range) { return range.begin == range.end; });
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    if (joined.empty() || range.begin - joined.back().end >= kPageBytes) joined.push_back(range);
    joined.back().end = std::max(joined.back().end, range.end);
  }
  return joined;
}

}  // namespace

CoherentWindow::CoherentWindow(Device& device, int64_t size_bytes)
    : device_(device),
      window_(device.allocate(size_bytes)),
      allocations_(alignment_of(device.config()), size_bytes, alignment_of(device.config())) {}

std::byte* CoherentWindow::allocate(int64_t size_bytes) {
  const std::optional<int64_t> address = allocations_.take(size_bytes);
  if (!address) {
    fail("cannot allocate {}: the window has {}, of which {} is in use", format_bytes(size_bytes),
         format_bytes(std::ssize(window_->bytes())), format_bytes(allocations_.taken_bytes()));
  }
  return &window_->bytes()[*address];
}

void CoherentWindow::free(const void* allocation) {
  require(allocations_.give_back(address_of(allocation)), "{} is inside an allocation, not at its start",
          allocation);
}

int64_t CoherentWindow::address_of(const void* pointer) const {
  const auto address = static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer) -
                                            reinterpret_cast<uintptr_t>(window_->bytes().data()));
  require(allocations_.part_of(address).has_value(), "{} points into no allocation of the device's", pointer);
  return address;
}

void CoherentWindow::check_addresses(std::span<const Instruction> program, int64_t program_address,
                                     Queues queues) const {
  const Config& config = device_.config();
  const auto refuse = [&](int64_t index, std::string_view complaint) {
    fail("{} {}: was the program made for another config than this one ({})?",
         describe_instruction(index, program[index]), complaint, summarize(config));
  };
  std::set<std::optional<int64_t>> queue_parts{allocations_.part_of(program_address)};
  std::map<int64_t, int64_t> first_users;  // of the allocations that hold tensors
  for (int64_t index = 0; index < std::ssize(program) && program[index].opcode != Opcode::kFinish; ++index) {
    const Transfer& transfer = program[index].transfer;
    const auto [begin, end] = range_of(config, transfer, std::ssize(window_->bytes()));
    if (begin == end) continue;
    const std::optional<int64_t> part = allocations_.part_of(begin);
    if (!part || part != allocations_.part_of(end - 1))
      return refuse(index, "does not lie within one allocation");
    if (transfer.memory == Memory::kUop) {
      queue_parts.insert(part);
    } else {
      first_users.emplace(*part, index);
    }
  }
  if (queues == Queues::kAnywhere) return;
  for (const auto& [part, index] : first_users) {
    if (queue_parts.contains(part)) refuse(index, "takes the instructions or the micro-ops for a tensor");
  }
}

void CoherentWindow::run(int64_t program_address, int64_t instruction_count, Queues queues) {
  const Config& config = device_.config();
  const Encoding encoding(config);
  const int64_t window_bytes = std::ssize(window_->bytes());
  check_program_placement(program_address, instruction_count, encoding.instruction_bytes(), window_bytes);
  const int64_t program_bytes = instruction_count * encoding.instruction_bytes();

  const std::vector<Instruction> program =
      encoding.decode_program(window_->bytes().subspan(program_address, program_bytes));
  check_addresses(program, program_address, queues);

  std::vector<Range> touched{{program_address, program_address + program_bytes}};
  std::vector<Range> stored;
  for (const Instruction& instruction : program) {
    const Range range = range_of(config, instruction.transfer, window_bytes);
    (instruction.opcode == Opcode::kStore ? stored : touched).push_back(range);
  }
  // What comes back includes the gaps between stored rows, so the device must have those too.
  stored = merged(std::move(stored));
  touched.insert(touched.end(), stored.begin(), stored.end());

  for (const auto [begin, end] : merged(std::move(touched)))
    device_.sync(*window_, Sync::kToDevice, begin, end - begin);
  device_.launch(*window_, program_address, instruction_count);
  device_.wait();
  for (const auto [begin, end] : stored) device_.sync(*window_, Sync::kToHost, begin, end - begin);
}

}  // namespace vtakit
