#include "runtime/loader/native_code.h"

#include <link.h>
#include <sys/mman.h>

#include <cerrno>
#include <vector>

#include "runtime/loader/imports.h"
#include "runtime/loader/processor.h"
#include "runtime/loader/relocation.h"
#include "support/byte_reader.h"
#include "support/integers.h"

namespace vtakit::runtime {
namespace {

using ElfHeader = ElfW(Ehdr);
using Section = ElfW(Shdr);
using Symbol = ElfW(Sym);

constexpr bool kWide = sizeof(void*) == 8;
constexpr int64_t kNotLoaded = -1;

// The image holds a stub for each symbol, then the sections.
class Linker {
 public:
  explicit Linker(std::span<const std::byte> elf);

  size_t image_bytes() const { return image_bytes_; }
  void link_into(std::byte* image) const;
  std::map<std::string, KernelFunction> functions_in(std::byte* image) const;

 private:
  template <typename Entry>
  std::vector<Entry> entries_of(const Section& section) const {
    std::vector<Entry> entries(section.sh_size / sizeof(Entry));
    for (size_t i = 0; i < entries.size(); ++i) {
      entries[i] = read_at<Entry>(elf_, section.sh_offset + i * sizeof(Entry));
    }
    return entries;
  }

  std::string name_of(const Symbol& symbol) const;
  uintptr_t address_of(const Symbol& symbol, std::byte* image) const;
  template <typename Entry>
  void relocate(const Section& table, std::byte* image) const;

  std::span<const std::byte> elf_;
  std::vector<Section> sections_;
  std::vector<int64_t> offsets_;  // Of each section in the image.
  std::vector<Symbol> symbols_;
  std::string_view names_;
  size_t image_bytes_ = 0;
};

Linker::Linker(std::span<const std::byte> elf) : elf_(elf) {
  const auto header = read_at<ElfHeader>(elf, 0);
  require(as_text(elf).starts_with(ELFMAG) && header.e_type == ET_REL && header.e_machine == kElfMachine,
          "the code is no ELF object for {}", kArchitecture);
  for (int index = 0; index < header.e_shnum; ++index) {
    sections_.push_back(read_at<Section>(elf, header.e_shoff + index * sizeof(Section)));
  }
  for (const Section& section : sections_) {
    if (section.sh_type != SHT_SYMTAB) continue;
    symbols_ = entries_of<Symbol>(section);
    const Section& names = sections_.at(section.sh_link);
    names_ = as_text(slice(elf, names.sh_offset, names.sh_size));
  }
  int64_t end = (std::ssize(symbols_) + 1) * kStubBytes;
  for (const Section& section : sections_) {
    const bool loaded = (section.sh_flags & SHF_ALLOC) != 0 && section.sh_type == SHT_PROGBITS;
    offsets_.push_back(loaded ? round_up(end, std::max<int64_t>(section.sh_addralign, 1)) : kNotLoaded);
    if (loaded) end = offsets_.back() + std::ssize(slice(elf, section.sh_offset, section.sh_size));
  }
  image_bytes_ = end;
}

void Linker::link_into(std::byte* image) const {
  for (size_t index = 0; index < sections_.size(); ++index) {
    if (offsets_[index] == kNotLoaded) continue;
    std::memcpy(image + offsets_[index], elf_.data() + sections_[index].sh_offset, sections_[index].sh_size);
  }
  for (const Section& section : sections_) {
    if (section.sh_type == SHT_RELA) relocate<ElfW(Rela)>(section, image);
    if (section.sh_type == SHT_REL) relocate<ElfW(Rel)>(section, image);
  }
}

std::map<std::string, KernelFunction> Linker::functions_in(std::byte* image) const {
  std::map<std::string, KernelFunction> functions;
  for (const Symbol& symbol : symbols_) {
    if (ELF32_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    functions[name_of(symbol)] = std::bit_cast<KernelFunction>(address_of(symbol, image));
  }
  return functions;
}

std::string Linker::name_of(const Symbol& symbol) const {
  const std::string_view rest = names_.substr(symbol.st_name);
  return std::string(rest.substr(0, rest.find('\0')));
}

uintptr_t Linker::address_of(const Symbol& symbol, std::byte* image) const {
  if (symbol.st_shndx == SHN_UNDEF) return address_of_import(name_of(symbol));
  if (symbol.st_shndx >= offsets_.size() || offsets_[symbol.st_shndx] == kNotLoaded) {
    fail("the code's symbol '{}' is neither a function nor a constant", name_of(symbol));
  }
  return reinterpret_cast<uintptr_t>(image + offsets_[symbol.st_shndx] + symbol.st_value);
}

template <typename Entry>
void Linker::relocate(const Section& table, std::byte* image) const {
  if (offsets_.at(table.sh_info) == kNotLoaded) return;
  for (const Entry& entry : entries_of<Entry>(table)) {
    const uint64_t info = entry.r_info;
    const size_t index = kWide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    const Symbol& symbol = symbols_.at(index);
    require(entry.r_offset < sections_[table.sh_info].sh_size, "a relocation lies outside its section");
    Relocation relocation{.type = static_cast<uint32_t>(kWide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info)),
                          .place = image + offsets_[table.sh_info] + entry.r_offset,
                          .symbol = address_of(symbol, image),
                          .stub = image + index * kStubBytes,
                          .imported = symbol.st_shndx == SHN_UNDEF};
    if constexpr (requires { entry.r_addend; }) relocation.addend = entry.r_addend;
    apply(relocation, kElfMachine);
  }
}

}  // namespace

NativeCode::NativeCode(std::span<const std::byte> elf) {
  const Linker linker(elf);
  const size_t size_bytes = linker.image_bytes();
  void* memory = ::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("cannot map {} bytes of code: {}", size_bytes, std::strerror(errno));
  image_.reset(static_cast<std::byte*>(memory),
               [size_bytes](std::byte* image) { ::munmap(image, size_bytes); });

  linker.link_into(image_.get());
  __builtin___clear_cache(static_cast<char*>(memory), static_cast<char*>(memory) + size_bytes);
  if (::mprotect(memory, size_bytes, PROT_READ | PROT_EXEC) != 0) {
    fail("this system does not let the module's code run: {}", std::strerror(errno));
  }
  functions_ = linker.functions_in(image_.get());
}

KernelFunction NativeCode::function(const std::string& symbol) const {
  const auto found = functions_.find(symbol);
  require(found != functions_.end(), "the module's code lacks the kernel '{}'", symbol);
  return found->second;
}

}  // namespace vtakit::runtime
