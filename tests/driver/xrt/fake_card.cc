#include "fake_card.h"

#include <dlfcn.h>
#include <xrt/xrt_bo.h>
#if __has_include(<xrt/experimental/xrt_ip.h>)
#include <xrt/experimental/xrt_ip.h>
#else
#include <experimental/xrt_ip.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "driver/xrt/xrt_platform.h"
#include "support/error.h"

namespace vtakit {
namespace {

// XRT reads these once.
[[maybe_unused]] const bool kXrtIsSetUp = setenv("XILINX_XRT", VTAKIT_XRT_ROOT, /*replace=*/1) == 0 &&
                                          setenv("XCL_EMULATION_MODE", "noop", /*replace=*/1) == 0;

// What the linker records of the kernel's interface, less what XRT does not read.
constexpr std::string_view kMetadata = R"(<project name="vta"><platform><device><core>
  <kernel name="vta">
    <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32"/>
    <port name="m_axi" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="64"/>
    <arg name="window" addressQualifier="1" id="0" port="m_axi" size="0x8" offset="0x20" hostSize="0x8"/>
  </kernel>
</core></device></platform></project>)";

FakeCard* the_card = nullptr;

// XRT's own version of the member function that calls this.
template <typename Signature>
[[gnu::noinline]] Signature* real() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Signature*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

// Each of these sections is a count, and then its entries.
template <typename Entry>
Bytes section_of(const std::vector<Entry>& entries) {
  const auto count = static_cast<int32_t>(entries.size());
  Bytes bytes(alignof(Entry) + (entries.size() + 1) * sizeof(Entry));
  std::memcpy(bytes.data(), &count, sizeof count);
  std::ranges::copy(std::as_bytes(std::span(entries)), bytes.begin() + alignof(Entry));
  return bytes;
}

}  // namespace

void write_xclbin(const std::filesystem::path& path, const XclbinContents& contents) {
  std::vector<mem_data> banks(2);
  for (int i = 0; mem_data & bank : banks) {
    bank.m_type = MEM_DDR4;
    bank.m_used = 1;
    bank.m_size = FakeCard::kBankBytes >> 10;
    bank.m_base_address = i == FakeCard::kBank ? FakeCard::kBankAddress : 0;
    std::ranges::copy(fmt::format("DDR[{}]", i++), bank.m_tag);
  }
  std::vector<ip_data> units;
  std::vector<connection> connections;
  for (const std::string& name : contents.compute_units) {
    const auto index = static_cast<int32_t>(units.size());
    ip_data& unit = units.emplace_back();
    unit.m_type = IP_KERNEL;
    unit.properties = AP_CTRL_NONE << IP_CONTROL_SHIFT;
    unit.m_base_address = uint64_t{0x10000} * (index + 1);
    std::ranges::copy(name, unit.m_name);
    connections.push_back({0, index, 0});
  }
  connections.back().mem_data_index = FakeCard::kBank;
  if (!contents.is_connected) connections.pop_back();

  const std::span<const std::byte> metadata = std::as_bytes(std::span(kMetadata));
  const std::map<axlf_section_kind, Bytes> sections{{EMBEDDED_METADATA, {metadata.begin(), metadata.end()}},
                                                    {MEM_TOPOLOGY, section_of(banks)},
                                                    {IP_LAYOUT, section_of(units)},
                                                    {CONNECTIVITY, section_of(connections)}};
  Bytes file(sizeof(axlf) + sections.size() * sizeof(axlf_section_header));
  for (size_t at = offsetof(axlf, m_sections); const auto& [kind, bytes] : sections) {
    const axlf_section_header header{
        .m_sectionKind = kind, .m_sectionOffset = file.size(), .m_sectionSize = bytes.size()};
    std::memcpy(&file[at], &header, sizeof header);
    at += sizeof header;
    file.insert(file.end(), bytes.begin(), bytes.end());
  }
  axlf top{.m_magic = "xclbin2", .m_signature_length = -1};
  top.m_header.m_length = file.size();
  top.m_header.m_numSections = sections.size();
  top.m_header.uuid[0] = 1;
  std::memcpy(file.data(), &top, offsetof(axlf, m_sections));
  write_file(path, file);
}

FakeCard::FakeCard() {
  write_xclbin(xclbin);
  the_card = this;
}

FakeCard::~FakeCard() { the_card = nullptr; }

std::unique_ptr<Platform> FakeCard::open_platform() { return xrt_driver::open_platform(xclbin); }

FakeCard::Memory& FakeCard::memory_of(const std::shared_ptr<const void>& buffer, size_t size_bytes) {
  memories_.remove_if([&](const Memory& memory) {
    if (memory.buffer.expired()) bench.dram().unmap(memory.address);
    return memory.buffer.expired();
  });
  for (Memory& memory : memories_) {
    if (memory.buffer.lock() == buffer) return memory;
  }
  Memory& memory = memories_.emplace_back(Memory{buffer, next_address_, Bytes(size_bytes, kJunk)});
  bench.dram().map(memory.address, memory.bytes);
  next_address_ += size_bytes;
  return memory;
}

}  // namespace vtakit

// The test program exports these, so the plugin finds them before XRT's.
namespace xrt {

using vtakit::real;
using vtakit::the_card;

ip::ip(const xrt::device& device, const uuid& xclbin_id, const std::string& name) {
  if (the_card != nullptr && !the_card->kernel_user.expired()) {
    throw std::system_error(EBUSY, std::system_category(), "failed to open ip context");
  }
  real<void(ip*, const xrt::device&, const uuid&, const std::string&)>()(this, device, xclbin_id, name);
  if (the_card != nullptr) the_card->kernel_user = get_handle();
}

uint32_t ip::read_register(uint32_t offset) const {
  if (the_card == nullptr) return real<uint32_t(const ip*, uint32_t)>()(this, offset);
  return the_card->read_register(offset, /*driver_polls=*/true);
}

void ip::write_register(uint32_t offset, uint32_t data) {
  if (the_card == nullptr) return real<void(ip*, uint32_t, uint32_t)>()(this, offset, data);
  the_card->write_register(offset, data);
}

uint64_t bo::address() const {
  if (the_card == nullptr) return real<uint64_t(const bo*)>()(this);
  EXPECT_EQ(get_memory_group(), vtakit::FakeCard::kBank) << "the kernel reaches no other bank";
  return the_card->memory_of(get_handle(), size()).address;
}

void bo::sync(xclBOSyncDirection dir, size_t sz, size_t offset) {
  real<void(bo*, xclBOSyncDirection, size_t, size_t)>()(this, dir, sz, offset);
  if (the_card == nullptr) return;
  vtakit::require(sz > 0 && offset + sz <= size(), "unable to sync BO");
  std::byte* const host = map<std::byte*>() + offset;
  std::byte* const card = the_card->memory_of(get_handle(), size()).bytes.data() + offset;
  if (dir == XCL_BO_SYNC_BO_TO_DEVICE && !the_card->loses_uploads) {
    std::copy_n(host, sz, card);
    the_card->uploaded_bytes += static_cast<int64_t>(sz);
  }
  if (dir == XCL_BO_SYNC_BO_FROM_DEVICE && !the_card->loses_downloads) std::copy_n(card, sz, host);
}

}  // namespace xrt
