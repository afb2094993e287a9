# The Zynq UltraScale+'s processing system, for build.tcl.
add_ip zynq_ultra_ps_e ps
if {$has_preset} {
  apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} [get_bd_cells ps]
}

# Both ports stay 128 bits wide, as vta.dts sets them up.
set port_index {{port_index}}
set_property -dict [list \
  CONFIG.PSU__FPGA_PL0_ENABLE 1 \
  CONFIG.PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL \
  CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $clock_mhz \
  CONFIG.PSU__USE__M_AXI_GP0 1 \
  CONFIG.PSU__USE__M_AXI_GP1 0 \
  CONFIG.PSU__USE__M_AXI_GP2 0 \
  CONFIG.PSU__MAXIGP0__DATA_WIDTH 128 \
  CONFIG.PSU__USE__S_AXI_GP$port_index 1 \
  CONFIG.PSU__SAXIGP${port_index}__DATA_WIDTH 128 \
  CONFIG.PSU__USE__IRQ0 0 \
  CONFIG.PSU__USE__IRQ1 1 \
] [get_bd_cells ps]

set port_name [lindex [split $dram_port _] 2]
set ps(clock) ps/pl_clk0
set ps(reset) ps/pl_resetn0
set ps(interrupt) ps/pl_ps_irq1
set ps(control_port) ps/M_AXI_HPM0_FPD
set ps(bus_clocks) [list ps/maxihpm0_fpd_aclk ps/saxi[string tolower $port_name]_fpd_aclk]
set ps(dram) ps/SAXIGP$port_index/${port_name}_DDR_LOW

# On a Kria, Linux sets the fan's speed with the third wave of timer 0, which reaches its pin through the FPGA.
set fan_pin "{{fan_pin}}"
if {$fan_pin ne ""} {
  set_property -dict {
    CONFIG.PSU__TTC0__PERIPHERAL__ENABLE 1 CONFIG.PSU__TTC0__WAVEOUT__ENABLE 1 CONFIG.PSU__TTC0__WAVEOUT__IO EMIO
  } [get_bd_cells ps]
  add_ip xlslice fan_wave {CONFIG.DIN_WIDTH 3 CONFIG.DIN_FROM 2 CONFIG.DIN_TO 2}
  join_pins ps/emio_ttc0_wave_o fan_wave/Din
  connect_bd_net [get_bd_pins fan_wave/Dout] [create_bd_port -dir O fan]

  set constraints [open fan.xdc w]
  puts $constraints "set_property -dict {PACKAGE_PIN $fan_pin IOSTANDARD LVCMOS33 SLEW SLOW DRIVE 4} \[get_ports fan*\]"
  close $constraints
  add_files -fileset constrs_1 -norecurse fan.xdc
}
