#include "simulator/random/token_inserter.h"

#include <algorithm>
#include <ranges>

namespace vtakit::random_programs {
namespace {

constexpr int64_t kNobody = -1;
constexpr std::array kUnits{Unit::kLoad, Unit::kCompute, Unit::kStore};

constexpr int at(Unit unit) { return static_cast<int>(unit); }

bool conflict(const Access& a, const Access& b) {
  return a.memory == b.memory && (a.writes || b.writes) && a.begin < b.end && b.begin < a.end;
}

}  // namespace

Instruction no_operation(Unit unit) {
  return {.opcode = unit == Unit::kStore ? Opcode::kStore : Opcode::kLoad,
          .transfer = {.memory = unit == Unit::kLoad ? Memory::kInp : Memory::kUop}};
}

void TokenInserter::append(const Instruction& instruction, std::vector<Access> accesses) {
  Clock needed = conflicts_of(accesses);
  if (dice_.one_in(10)) {
    const Unit needless = kUnits[dice_.below(kUnitCount)];
    needed[at(needless)] = clock_of(needless)[at(needless)];
  }
  append_after(instruction, std::move(accesses), needed);
}

std::vector<Instruction> TokenInserter::program() const {
  std::vector<Instruction> program;
  for (const Entry& entry : entries_) program.push_back(entry.instruction);
  return program;
}

TokenInserter::Clock TokenInserter::clock_of(Unit unit) const {
  for (const auto& entry : std::views::reverse(entries_)) {
    if (unit_of(entry.instruction) == unit) return entry.clock;
  }
  return {kNobody, kNobody, kNobody};
}

TokenInserter::Clock TokenInserter::conflicts_of(const std::vector<Access>& accesses) const {
  Clock latest{kNobody, kNobody, kNobody};
  for (int64_t index = 0; index < std::ssize(entries_); ++index) {
    const std::vector<Access>& earlier = entries_[index].accesses;
    if (std::ranges::find_first_of(earlier, accesses, conflict) != earlier.end()) {
      latest[at(unit_of(entries_[index].instruction))] = index;
    }
  }
  return latest;
}

void TokenInserter::append_after(Instruction instruction, std::vector<Access> accesses, Clock needed) {
  const Unit unit = unit_of(instruction);
  Clock clock = clock_of(unit);

  // Load and store share no queue, so compute relays between them.
  const int far = at(Unit::kStore) - at(unit);
  if (unit != Unit::kCompute && needed[far] > clock[far]) {
    Clock relayed{kNobody, kNobody, kNobody};
    relayed[far] = needed[far];
    append_after(no_operation(Unit::kCompute), {}, relayed);
    needed[at(Unit::kCompute)] = std::ssize(entries_) - 1;
  }

  std::vector<Unit> givers;
  for (const Unit from : kUnits) {
    if (std::abs(at(from) - at(unit)) != 1 || needed[at(from)] <= clock[at(from)]) continue;
    Entry& pusher = entries_[choose_pusher(from, unit, needed[at(from)])];
    (from < unit ? pusher.instruction.push_next : pusher.instruction.push_prev) = true;
    (from < unit ? instruction.pop_prev : instruction.pop_next) = true;
    for (int i = 0; i < kUnitCount; ++i) clock[i] = std::max(clock[i], pusher.clock[i]);
    givers.push_back(from);
  }
  clock[at(unit)] = std::ssize(entries_);
  for (const Unit from : givers) poppers_[at(from)][at(unit)].push_back(std::ssize(entries_));
  entries_.push_back({instruction, std::move(accesses), clock});
}

// The first instruction of `from`, from `earliest` on, that finds room in the queue. It may have to be added.
int64_t TokenInserter::choose_pusher(Unit from, Unit to, int64_t earliest) {
  const std::vector<int64_t>& poppers = poppers_[at(from)][at(to)];
  if (std::ssize(poppers) >= token_depth_) earliest = std::max(earliest, *(poppers.end() - token_depth_));
  for (int64_t index = earliest; index < std::ssize(entries_); ++index) {
    if (unit_of(entries_[index].instruction) == from && !dice_.one_in(12)) return index;
  }
  append_after(no_operation(from), {}, {kNobody, kNobody, kNobody});
  return std::ssize(entries_) - 1;
}

}  // namespace vtakit::random_programs
