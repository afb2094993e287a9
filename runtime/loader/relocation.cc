#include "runtime/loader/relocation.h"

#include <elf.h>

#include <cstring>

#include "support/error.h"

namespace vtakit::runtime {
namespace {

constexpr int64_t kStubAddressOffset = 8;

template <typename T>
void put(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

uint32_t word_at(const std::byte* place) {
  uint32_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

// Replaces `width` bits of an instruction, from bit `shift` up, with the low bits of `value`.
void put_bits(std::byte* place, int shift, int width, uint64_t value) {
  const uint32_t mask = ((uint32_t{1} << width) - 1) << shift;
  put<uint32_t>(place, (word_at(place) & ~mask) | (value << shift & mask));
}

int64_t sign_extend(uint64_t value, int width) {
  return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

int64_t fitting(int64_t distance, int width) {
  require(sign_extend(distance, width) == distance,
          "a reference in the code spans {} bytes, too far for {} bits", distance, width);
  return distance;
}

// The terms of the processor supplements' formulas.
struct Terms {
  int64_t place;
  int64_t symbol;  // With the addend.
  int64_t callee;  // Likewise, and within reach.
  int64_t got_entry;
};

// Writes the symbol's stub, whose first eight bytes are `jump`.
Terms prepare(const Relocation& relocation, uint64_t jump) {
  put(relocation.stub, jump);
  put(relocation.stub + kStubAddressOffset, relocation.symbol);
  const auto stub = static_cast<int64_t>(reinterpret_cast<uintptr_t>(relocation.stub));
  const auto symbol = static_cast<int64_t>(relocation.symbol);
  return {.place = static_cast<int64_t>(reinterpret_cast<uintptr_t>(relocation.place)),
          .symbol = symbol + relocation.addend,
          .callee = (relocation.imported ? stub : symbol) + relocation.addend,
          .got_entry = stub + kStubAddressOffset + relocation.addend};
}

[[noreturn]] void refuse(const Relocation& relocation) {
  fail("the code uses ELF relocation {}, which this runtime does not know", relocation.type);
}

void apply_x86_64(const Relocation& relocation) {
  const Terms terms = prepare(relocation, 0x0000'0002'25FF);  // jmp *2(%rip)
  std::byte* const place = relocation.place;
  switch (relocation.type) {
    case R_X86_64_64: return put(place, terms.symbol);
    case R_X86_64_PC64: return put(place, terms.symbol - terms.place);
    case R_X86_64_PC32:
    case R_X86_64_PLT32: return put<int32_t>(place, fitting(terms.callee - terms.place, 32));
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return put<int32_t>(place, fitting(terms.got_entry - terms.place, 32));
    default: refuse(relocation);
  }
}

void apply_aarch64(const Relocation& relocation) {
  const Terms terms = prepare(relocation, 0xD61F0200'58000050);  // ldr x16, 8; br x16
  std::byte* const place = relocation.place;
  const auto put_page = [&](int64_t address) {
    const int64_t pages = fitting((address >> 12) - (terms.place >> 12), 21);
    put_bits(place, 29, 2, pages);
    put_bits(place, 5, 19, pages >> 2);
  };
  const auto put_page_offset = [&](int64_t address, int log2_access_bytes) {
    put_bits(place, 10, 12, (address & 0xFFF) >> log2_access_bytes);
  };
  switch (relocation.type) {
    case R_AARCH64_ABS64: return put(place, terms.symbol);
    case R_AARCH64_PREL64: return put(place, terms.symbol - terms.place);
    case R_AARCH64_PREL32: return put<int32_t>(place, fitting(terms.symbol - terms.place, 32));
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return put_bits(place, 0, 26, fitting(terms.callee - terms.place, 28) >> 2);
    case R_AARCH64_ADR_PREL_PG_HI21: return put_page(terms.symbol);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return put_page_offset(terms.symbol, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return put_page_offset(terms.symbol, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return put_page_offset(terms.symbol, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return put_page_offset(terms.symbol, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return put_page_offset(terms.symbol, 4);
    case R_AARCH64_ADR_GOT_PAGE: return put_page(terms.got_entry);
    case R_AARCH64_LD64_GOT_LO12_NC: return put_page_offset(terms.got_entry, 3);
    default: refuse(relocation);
  }
}

void apply_armv7(const Relocation& relocation) {
  const Terms terms = prepare(relocation, 0xE59FF000);  // ldr pc, [pc], which can also enter Thumb code
  std::byte* const place = relocation.place;
  const uint32_t word = word_at(place);
  const auto put_half = [&](int64_t value, int shift) {
    const int64_t half = (value + sign_extend((word >> 4 & 0xF000) | (word & 0xFFF), 16)) >> shift;
    put_bits(place, 0, 12, half);
    put_bits(place, 16, 4, half >> 12);
  };
  switch (relocation.type) {
    case R_ARM_ABS32: return put<uint32_t>(place, word + terms.symbol);
    case R_ARM_REL32: return put<uint32_t>(place, word + terms.symbol - terms.place);
    case R_ARM_GOT_PREL: return put<uint32_t>(place, word + terms.got_entry - terms.place);
    case R_ARM_CALL:
    case R_ARM_JUMP24:
      return put_bits(place, 0, 24, fitting(terms.callee + 4 * sign_extend(word, 24) - terms.place, 26) >> 2);
    case R_ARM_MOVW_ABS_NC: return put_half(terms.symbol, 0);
    case R_ARM_MOVT_ABS: return put_half(terms.symbol, 16);
    case R_ARM_MOVW_PREL_NC: return put_half(terms.symbol - terms.place, 0);
    case R_ARM_MOVT_PREL: return put_half(terms.symbol - terms.place, 16);
    default: refuse(relocation);
  }
}

}  // namespace

void apply(const Relocation& relocation, int machine) {
  switch (machine) {
    case EM_X86_64: return apply_x86_64(relocation);
    case EM_AARCH64: return apply_aarch64(relocation);
    case EM_ARM: return apply_armv7(relocation);
    default: fail("ELF machine {} is unknown", machine);
  }
}

}  // namespace vtakit::runtime
