#include "boards/project/shell.h"

#include <vector>

#include "boards/family.h"
#include "hardware/isa/microarchitecture.h"
#include "hardware/isa/registers.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit::project {
namespace {

enum Direction : uint8_t { kIn, kOut };

// One AXI signal of the shell.
struct Pin {
  std::string role;
  Direction direction;
  int bits = 1;
  // Of vta_top's port: more where the high bits are dropped, and 0 where it has none.
  int core_bits = bits;
  int constant = 0;  // what an output is tied to, if vta_top does not drive it
};

struct Bus {
  std::string name;
  std::string core_name;
  std::vector<Pin> pins;
  std::string vivado_parameters;
};

// Vivado's SmartConnect turns AXI4 into the Zynq-7000's AXI3. On a Cyclone V the shell speaks AXI3 itself,
// because it has to drive AxUSER.
bool for_quartus(const Board& board) { return board.family == BoardFamily::kCycloneV; }

Bus control_bus() {
  Bus bus{"s_axi_control", "s_axi", {}, "PROTOCOL AXI4LITE"};
  for (const std::string channel : {"aw", "ar"}) {
    bus.pins.insert(bus.pins.end(), {{channel + "valid", kIn},
                                     {channel + "ready", kOut},
                                     {channel + "addr", kIn, kRegisterAddressBits},
                                     {channel + "prot", kIn, 3, 0}});
  }
  bus.pins.insert(bus.pins.end(), {{"wvalid", kIn},
                                   {"wready", kOut},
                                   {"wdata", kIn, 32},
                                   {"wstrb", kIn, 4},
                                   {"bvalid", kOut},
                                   {"bready", kIn},
                                   {"bresp", kOut, 2},
                                   {"rvalid", kOut},
                                   {"rready", kIn},
                                   {"rdata", kOut, 32},
                                   {"rresp", kOut, 2}});
  return bus;
}

Bus memory_bus(const Board& board, const Config& config) {
  const bool axi3 = for_quartus(board);
  const int data_bits = 8 * config.bus_bytes();
  Bus bus{
      "m_axi_gmem",
      "m_axi",
      {},
      fmt::format("PROTOCOL AXI4, MAX_BURST_LENGTH {0}, SUPPORTS_NARROW_BURST 0, NUM_READ_OUTSTANDING {1}, "
                  "NUM_WRITE_OUTSTANDING {1}",
                  config.burst_beats(), config.outstanding_bursts())};
  for (const std::string channel : {"aw", "ar"}) {
    bus.pins.insert(bus.pins.end(), {{channel + "valid", kOut},
                                     {channel + "ready", kIn},
                                     {channel + "id", kOut},
                                     {channel + "addr", kOut, family_of(board).address_bits, 64},
                                     {channel + "len", kOut, axi3 ? 4 : 8, 8},
                                     {channel + "size", kOut, 3},
                                     {channel + "burst", kOut, 2},
                                     {channel + "cache", kOut, 4},
                                     {channel + "prot", kOut, 3}});
    if (!axi3) continue;
    // The ACP looks into the caches only for accesses that have AxUSER[0] set.
    bus.pins.insert(bus.pins.end(), {{channel + "lock", kOut, 2, 0},
                                     {channel + "user", kOut, 5, 0, board.port.coherent ? 1 : 0}});
  }
  if (axi3) bus.pins.push_back({"wid", kOut, 1, 0});
  bus.pins.insert(bus.pins.end(), {{"wvalid", kOut},
                                   {"wready", kIn},
                                   {"wdata", kOut, data_bits},
                                   {"wstrb", kOut, data_bits / 8},
                                   {"wlast", kOut},
                                   {"bvalid", kIn},
                                   {"bready", kOut},
                                   {"bid", kIn},
                                   {"bresp", kIn, 2},
                                   {"rvalid", kIn},
                                   {"rready", kOut},
                                   {"rid", kIn},
                                   {"rdata", kIn, data_bits},
                                   {"rresp", kIn, 2},
                                   {"rlast", kIn}});
  return bus;
}

std::string wire(int bits, const std::string& name) {
  return fmt::format("wire {:<8}{}", bits > 1 ? fmt::format("[{}:0]", bits - 1) : "", name);
}

class ShellWriter {
 public:
  ShellWriter(const Board& board, const Config& config)
      : for_vivado_(!for_quartus(board) && board.family != BoardFamily::kEcp5) {
    add_signal("input  wire ap_clk", "clock:1.0 ap_clk CLK",
               "ASSOCIATED_BUSIF s_axi_control:m_axi_gmem, ASSOCIATED_RESET ap_rst_n");
    add_signal("input  wire ap_rst_n", "reset:1.0 ap_rst_n RST", "POLARITY ACTIVE_LOW");
    const bool has_interrupt = family_of(board).has_processor();
    if (has_interrupt) {
      add_signal("output wire interrupt", "interrupt:1.0 interrupt INTERRUPT", "SENSITIVITY LEVEL_HIGH");
    } else {
      body_ += "  wire unused_interrupt;\n";
    }
    connections_ = {".clk_i(ap_clk)", ".rst_ni(released_q[3])",
                    has_interrupt ? ".interrupt_o(interrupt)" : ".interrupt_o(unused_interrupt)"};
    add_bus(control_bus());
    add_bus(memory_bus(board, config));
  }

  std::string text() const {
    return fmt::format(R"(// Generated by vtakit: vta_top as the vendor's tools want it.
module vta (
    {}
);
  // vta_top needs four cycles of reset, also when the FPGA starts with the reset released.
  reg [3:0] released_q = 4'b0;
  always @(posedge ap_clk) released_q <= ap_rst_n ? {{released_q[2:0], 1'b1}} : 4'b0;

{}
  vta_top u_top (
      {}
  );
endmodule
)",
                       join(ports_, ",\n    "), body_, join(connections_, ",\n      "));
  }

 private:
  std::string attribute(std::string_view kind, const std::string& value) const {
    return for_vivado_ ? fmt::format("(* X_INTERFACE_{} = \"{}\" *)\n    ", kind, value) : "";
  }

  void add_signal(const std::string& declaration, const std::string& interface,
                  const std::string& parameters) {
    ports_.push_back(attribute("INFO", "xilinx.com:signal:" + interface) +
                     attribute("PARAMETER", parameters) + declaration);
  }

  void add_bus(const Bus& bus) {
    const size_t first_port = ports_.size();
    for (const Pin& pin : bus.pins) {
      const std::string name = bus.name + "_" + pin.role;
      ports_.push_back((pin.direction == kIn ? "input  " : "output ") + wire(pin.bits, name));
      if (pin.core_bits == 0) {
        if (pin.direction == kOut)
          body_ += fmt::format("  assign {} = {}'d{};\n", name, pin.bits, pin.constant);
        continue;
      }
      std::string net = name;
      if (pin.core_bits > pin.bits) {
        body_ += fmt::format("  {};\n", wire(pin.core_bits - pin.bits, "unused_" + pin.role));
        net = fmt::format("{{unused_{}, {}}}", pin.role, name);
      }
      connections_.push_back(fmt::format(".{}_{}({})", bus.core_name, pin.role, net));
    }
    ports_[first_port].insert(0, attribute("PARAMETER", bus.vivado_parameters));
  }

  bool for_vivado_;
  std::vector<std::string> ports_;
  std::string body_;
  std::vector<std::string> connections_;
};

}  // namespace

std::string shell_verilog(const Board& board, const Config& config) {
  return ShellWriter(board, config).text();
}

std::string platform_designer_ports(const Board& board, const Config& config) {
  std::vector<std::string> lines;
  for (const Bus& bus : {control_bus(), memory_bus(board, config)}) {
    for (const Pin& pin : bus.pins) {
      lines.push_back(fmt::format("add_interface_port {0} {0}_{1} {1} {2} {3}", bus.name, pin.role,
                                  pin.direction == kIn ? "Input" : "Output", pin.bits));
    }
  }
  return join(lines, "\n");
}

}  // namespace vtakit::project
