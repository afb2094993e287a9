// The accelerator as a user-managed kernel, through XRT's native interface.
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#if __has_include(<xrt/experimental/xrt_ip.h>)
#include <xrt/experimental/xrt_ip.h>
#else
#include <experimental/xrt_ip.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "driver/polling.h"
#include "driver/xrt/plugin.h"
#include "hardware/isa/microarchitecture.h"
#include "support/byte_reader.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/integers.h"
#include "support/text.h"

namespace vtakit::xrt_driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKernelName = "vta";

// Turns what XRT throws into "XRT cannot `action`: its reason; `remedy`".
template <typename Call>
decltype(auto) ask_xrt(std::string_view action, std::string_view remedy, const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    fail("XRT cannot {}: out of memory; {}", action, remedy);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const std::system_error*>(&error);
    require(refusal == nullptr || std::abs(refusal->code().value()) != EBUSY,
            "XRT cannot {}: the card is in use by another process or session", action);
    fail("XRT cannot {}: {}; {}", action, error.what(), remedy);
  }
}

// XRT believes the sizes in the file, so a copy that was cut short would crash it.
xrt::xclbin read_xclbin(const fs::path& path) {
  const Bytes content = read_file(path);
  const std::string_view text = as_text(content);
  require(text.starts_with("xclbin2"), "{} is no xclbin; name the file that v++ --link wrote", path.string());
  return with_context(path.string(), [&] {
    const axlf_header header = read_at<axlf>(content, 0).m_header;
    slice(content, 0, header.m_length);
    for (uint64_t i = 0; i < header.m_numSections; ++i) {
      const auto section =
          read_at<axlf_section_header>(content, offsetof(axlf, m_sections) + i * sizeof(axlf_section_header));
      slice(content, section.m_sectionOffset, section.m_sectionSize);
    }
    return ask_xrt("read it", "link it again",
                   [&] { return xrt::xclbin(std::vector(text.begin(), text.end())); });
  });
}

// The memory that the kernel's first argument was linked to. Of several, the last is their group.
xrt::xclbin::mem find_bank(const xrt::xclbin& xclbin, const fs::path& path) {
  std::vector<xrt::xclbin::ip> units =
      ask_xrt("read " + path.string(), "link it again", [&] { return xclbin.get_ips(); });
  std::erase_if(
      units, [](const auto& unit) { return !unit.get_name().starts_with(fmt::format("{}:", kKernelName)); });
  require(units.size() == 1,
          "{} has {} compute units of the kernel {}, and must have one; build it with 'vtakit board project'",
          path.string(), units.size(), kKernelName);

  const std::vector<xrt::xclbin::arg> arguments = units.front().get_args();
  const auto banks = arguments.empty() || !arguments.front() ? std::vector<xrt::xclbin::mem>()
                                                             : arguments.front().get_mems();
  require(!banks.empty(),
          "{} gives the accelerator no DMA memory: link the kernel's first argument to a bank, with v++'s "
          "--connectivity.sp",
          path.string());
  return std::ranges::max(banks, {}, &xrt::xclbin::mem::get_index);
}

xrt::device open_device(const std::string& card) {
  return ask_xrt("open card " + card,
                 "check that XILINX_XRT names XRT's folder, that 'xrt-smi examine' (or xbutil) lists the "
                 "card, and that you have "
                 "permission to use /dev/dri/renderD*",
                 [&] { return xrt::device(card); });
}

// XRT lets one process at a time have a kernel's registers. Its releases disagree on what a timed wait for an
// interrupt does, so this polls.
class KernelPort : public RegisterPort {
 public:
  KernelPort(xrt::device& device, const xrt::xclbin& xclbin) {
    const xrt::uuid id = ask_xrt("load the xclbin",
                                 "it must be linked for this card's platform, a U250 needs 'xbmgmt program "
                                 "--shell' first, and dmesg says more",
                                 [&] { return device.load_xclbin(xclbin); });
    kernel_ = ask_xrt("open the accelerator", kRemedy,
                      [&] { return xrt::ip(device, id, std::string(kKernelName)); });
  }

  uint32_t read(Register address) override {
    return ask_xrt("read a register", kRemedy,
                   [&] { return kernel_.read_register(static_cast<uint32_t>(address)); });
  }
  void write(Register address, uint32_t value) override {
    ask_xrt("write a register", kRemedy,
            [&] { kernel_.write_register(static_cast<uint32_t>(address), value); });
  }
  void wait_for_interrupt(int64_t cycles) override { poll_until_done(*this, cycles); }

 private:
  static constexpr std::string_view kRemedy = "it must be a user-managed kernel on a real card";

  xrt::ip kernel_;
};

// A copy in the host's memory, and one on the card.
class CardBuffer : public BusBuffer {
 public:
  CardBuffer(const xrt::device& device, const xrt::xclbin::mem& bank, int64_t size_bytes) {
    const auto bank_bytes = static_cast<int64_t>(bank.get_size_kb() << 10);
    const std::string action = fmt::format("allocate {} of DMA memory", format_bytes(size_bytes));
    const std::string remedy = fmt::format("{} has {} in all", bank.get_tag(), format_bytes(bank_bytes));
    require(size_bytes <= bank_bytes, "cannot {}: {}", action, remedy);
    ask_xrt(action, remedy, [&] {
      object_ = xrt::bo(device, round_up(std::max<int64_t>(size_bytes, 1), kPageBytes), bank.get_index());
      bytes_ = {object_.map<std::byte*>(), static_cast<size_t>(size_bytes)};
      bus_address_ = object_.address();
      std::fill_n(bytes_.data(), object_.size(), std::byte{0});
      object_.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    });
  }

  std::span<std::byte> bytes() override { return bytes_; }
  uint64_t bus_address() const override { return bus_address_; }

  void sync(Sync direction, int64_t offset_bytes, int64_t size_bytes) override {
    const auto way = direction == Sync::kToDevice ? XCL_BO_SYNC_BO_TO_DEVICE : XCL_BO_SYNC_BO_FROM_DEVICE;
    ask_xrt("copy to or from the card", "dmesg says more, and 'xrt-smi reset' (or xbutil) may help",
            [&] { object_.sync(way, size_bytes, offset_bytes); });
  }

 private:
  xrt::bo object_;
  std::span<std::byte> bytes_;
  uint64_t bus_address_ = 0;
};

class Card : public Platform {
 public:
  Card(const std::string& card, const fs::path& path)
      : location_(fmt::format("card {}, with {}", card, path.string())),
        xclbin_(read_xclbin(path)),
        bank_(find_bank(xclbin_, path)),
        device_(open_device(card)),
        port_(device_, xclbin_) {}

  std::string location() const override { return location_; }
  RegisterPort& registers() override { return port_; }

  DmaMemory memory() override {
    const auto size_bytes = static_cast<int64_t>(bank_.get_size_kb() << 10);
    return {fmt::format("{} at bus address {:#x}, in the card's {}", format_bytes(size_bytes),
                        bank_.get_base_address(), bank_.get_tag()),
            size_bytes};
  }

  std::unique_ptr<BusBuffer> allocate(int64_t size_bytes) override {
    return std::make_unique<CardBuffer>(device_, bank_, size_bytes);
  }

 private:
  std::string location_;
  xrt::xclbin xclbin_;
  xrt::xclbin::mem bank_;  // points into xclbin_
  xrt::device device_;
  KernelPort port_;
};

std::unique_ptr<Platform> open_card(const std::string& card, const fs::path& xclbin) {
  return std::make_unique<Card>(card, xclbin);
}

}  // namespace
}  // namespace vtakit::xrt_driver

const vtakit::xrt_driver::Plugin vtakit_xrt_plugin{vtakit::version(), vtakit::xrt_driver::open_card};
