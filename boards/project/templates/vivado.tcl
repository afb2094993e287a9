# Builds vta.bit: a block design of the processing system and the accelerator, on one clock.
# The project stays in vta_vivado/, for Vivado's GUI.
set part {{part}}
set board_part "{{vendor_name}}"
set clock_mhz {{clock_mhz}}
# The clock is this PLL's, divided by a whole number.
set pll_mhz {{pll_mhz}}.0
set registers {{registers}}
set dram_port {{port}}
set dram_bytes {{reach_bytes}}
set sources {
  {{sources}}
}

proc newest {names} {
  return [lindex [lsort -dictionary $names] end]
}

# Takes whichever version of the IP this Vivado has.
proc add_ip {kind name {settings {}}} {
  set versions [get_ipdefs -quiet xilinx.com:ip:$kind:*]
  if {[llength $versions] == 0} {
    error "this Vivado has no $kind for the $::part; install its support for that family"
  }
  create_bd_cell -type ip -vlnv [newest [get_property VLNV $versions]] $name
  if {[llength $settings] > 0} {
    set_property -dict $settings [get_bd_cells $name]
  }
}

proc join_pins {driver args} {
  foreach load $args {
    connect_bd_net [get_bd_pins $driver] [get_bd_pins $load]
  }
}

proc join_buses {master slave} {
  connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

proc map_addresses {space segment offset bytes} {
  assign_bd_address -offset $offset -range $bytes \
    -target_address_space [get_bd_addr_spaces $space] [get_bd_addr_segs $segment] -force
}

cd [file dirname [file normalize [info script]]]
file delete vta.bit
create_project -force vta vta_vivado -part $part
add_files -norecurse $sources
add_files -fileset constrs_1 -norecurse vta.xdc
update_compile_order -fileset sources_1

# The board's boot firmware sets up the processing system, so the bitstream needs none of its preset.
set board_parts [get_board_parts -quiet $board_part:*]
set has_preset [expr {[llength $board_parts] > 0}]
if {$has_preset} {
  set_property board_part [newest $board_parts] [current_project]
}

create_bd_design soc
# Adds the cell "ps", and names its pins in the array of that name.
source processor.tcl

# The overlay asks Linux for clock_mhz, so the design must not be timed against a slower clock.
set made_mhz [expr {[get_property CONFIG.FREQ_HZ [get_bd_pins $ps(clock)]] / 1e6}]
if {$made_mhz < 0.999 * $clock_mhz} {
  error "the processing system makes $made_mhz MHz, not $clock_mhz, so its I/O PLL does not run at $pll_mhz MHz;\
         give its rate as clock.pll_mhz in a copy of the board's file"
}

create_bd_cell -type module -reference vta vta_0
add_ip proc_sys_reset resets
add_ip smartconnect control {CONFIG.NUM_SI 1 CONFIG.NUM_MI 1}
add_ip smartconnect memory {CONFIG.NUM_SI 1 CONFIG.NUM_MI 1}

join_pins $ps(clock) vta_0/ap_clk resets/slowest_sync_clk control/aclk memory/aclk {*}$ps(bus_clocks)
join_pins $ps(reset) resets/ext_reset_in
join_pins resets/peripheral_aresetn vta_0/ap_rst_n control/aresetn memory/aresetn
join_pins vta_0/interrupt $ps(interrupt)
join_buses $ps(control_port) control/S00_AXI
join_buses control/M00_AXI vta_0/s_axi_control
join_buses vta_0/m_axi_gmem memory/S00_AXI
join_buses memory/M00_AXI ps/$dram_port
map_addresses ps/Data vta_0/s_axi_control/reg0 $registers {{registers_bytes}}
map_addresses vta_0/m_axi_gmem $ps(dram) 0 $dram_bytes
validate_bd_design
save_bd_design

# One synthesis of the whole design, which sees the RTL's packages as the project orders them.
set_property synth_checkpoint_mode None [get_files soc.bd]
make_wrapper -files [get_files soc.bd] -top -import
set_property top soc_wrapper [current_fileset]
update_compile_order -fileset sources_1

launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
set bitstream vta_vivado/vta.runs/impl_1/soc_wrapper.bit
if {![file exists $bitstream]} {
  error "the build failed; see runme.log under vta_vivado/vta.runs"
}

open_run impl_1
report_utilization -file utilization.txt
report_timing_summary -file timing.txt
set setup_ns [get_property SLACK [get_timing_paths -setup]]
set hold_ns [get_property SLACK [get_timing_paths -hold]]
if {$setup_ns < 0} {
  set period_ns [expr {1000.0 / $clock_mhz - $setup_ns}]
  set reached_mhz [expr {int($pll_mhz / ceil($pll_mhz * $period_ns / 1000))}]
  error "timing fails at $clock_mhz MHz (timing.txt); set CLOCK_MHZ to $reached_mhz"
}
if {$hold_ns < 0} {
  error "a hold time fails (timing.txt)"
}
# Vivado keeps it under vta.gen, or in older releases under vta.srcs.
file copy -force [lindex [glob vta_vivado/vta.*/sources_1/bd/soc/hw_handoff/soc.hwh] 0] vta.hwh
file copy $bitstream vta.bit
