// The AXI4-Lite registers, one access at a time in each direction. docs/rtl.md describes each.
// Those that describe a launch ignore writes while it runs.
module vta_registers
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  axi_lite_request_t  axi_i,
    output axi_lite_response_t axi_o,

    output launch_t       launch_o,
    output logic    [3:0] cache_o,
    output logic    [2:0] protection_o,
    output logic          start_o,
    output logic          reset_o,
    output logic          interrupt_o,

    input progress_t progress_i,
    input status_t   modules_i [Units],

    output logic     counter_read_o,
    output counter_t counter_o,
    input  count_t   count_i
);
  localparam register_t WordMask = ~register_t'(3);

  logic [63:0] base_q, window_q, program_q;
  logic [31:0] count_q, read_ahead_q, attributes_q, interrupt_enable_q;

  assign launch_o = '{
          base_page: base_q[63:LogPageBytes],
          window_bytes: address_t'(window_q[LogLargestWindow:0]),
          first_instruction: program_q[LogInsnBytes+:32],
          instruction_count: count_q,
          read_ahead_beats: read_ahead_q[15:0]
      };
  assign {protection_o, cache_o} = attributes_q[6:0];
  assign interrupt_o = progress_i.done && interrupt_enable_q[0];

  // Writes. Ready is raised only after both address and data are on offer, so they are taken together.

  function automatic logic [31:0] written(logic [31:0] old);
    logic [31:0] mask;
    for (int lane = 0; lane < 4; lane++) mask[8*lane+:8] = {8{axi_i.w_strobe[lane]}};
    return axi_i.w_data & mask | old & ~mask;
  endfunction

  register_t write_address;
  logic write_ready_q, b_valid_q, commanding;

  assign write_address = axi_i.aw_address & WordMask;
  assign commanding = write_ready_q && write_address == RegControl && axi_i.w_strobe[0];

  // A command takes effect in the cycle of its response, so no later read can miss it.
  always_ff @(posedge clk_i) begin
    start_o <= commanding && axi_i.w_data[ControlStart];
    reset_o <= commanding && axi_i.w_data[ControlReset];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_ready_q <= 1'b0;
      b_valid_q <= 1'b0;
      {base_q, window_q, program_q, count_q, interrupt_enable_q} <= '0;
      read_ahead_q <= 32'hffff;
      attributes_q <= DefaultBusAttributes;
    end else begin
      write_ready_q <= axi_i.aw_valid && axi_i.w_valid && !write_ready_q && !b_valid_q;
      b_valid_q <= write_ready_q || (b_valid_q && !axi_i.b_ready);

      if (write_ready_q && write_address == RegInterruptEnable) begin
        interrupt_enable_q <= written(interrupt_enable_q) & 32'h1;
      end
      if (write_ready_q && !progress_i.running) begin
        case (write_address)
          RegBaseLow: base_q[31:0] <= written(base_q[31:0]) & ~32'(PageBytes - 1);
          RegBaseHigh: base_q[63:32] <= written(base_q[63:32]);
          RegWindowLow: window_q[31:0] <= written(window_q[31:0]);
          RegWindowHigh: window_q[63:32] <= written(window_q[63:32]);
          RegProgramLow: program_q[31:0] <= written(program_q[31:0]);
          RegProgramHigh: program_q[63:32] <= written(program_q[63:32]);
          RegInstructionCount: count_q <= written(count_q);
          RegReadAhead: read_ahead_q <= written(read_ahead_q) & 32'hffff;
          RegBusAttributes: attributes_q <= written(attributes_q) & 32'h7f;
          default: ;
        endcase
      end
    end
  end

  // Reads

  logic [31:0] status;

  always_comb begin
    status = '0;
    status[StatusRunning] = progress_i.running;
    status[StatusDone] = progress_i.done;
    status[StatusFaulted] = progress_i.fault != FaultNone;
    status[StatusResetting] = progress_i.resetting;
  end

  register_t read_address;
  logic [31:0] value_q;
  logic r_valid_q, is_counter_q, is_high_word_q;

  assign read_address = axi_i.ar_address & WordMask;
  assign counter_read_o = axi_i.ar_valid && !r_valid_q;
  assign counter_o = axi_i.ar_address[3+:$bits(counter_t)];

  assign axi_o = '{
          write_ready: write_ready_q,
          b_valid: b_valid_q,
          ar_ready: !r_valid_q,
          r_valid: r_valid_q,
          r_data: !is_counter_q ? value_q : is_high_word_q ? 32'(count_i >> 32) : 32'(count_i)
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) r_valid_q <= 1'b0;
    else r_valid_q <= r_valid_q ? !axi_i.r_ready : axi_i.ar_valid;

    if (counter_read_o) begin
      case (read_address)
        RegId: value_q <= DeviceId;
        RegIsaVersion: value_q <= IsaVersion;
        RegFingerprint: value_q <= Fingerprint;
        RegStatus: value_q <= status;
        RegInterruptEnable: value_q <= interrupt_enable_q;
        RegBaseLow: value_q <= base_q[31:0];
        RegBaseHigh: value_q <= base_q[63:32];
        RegWindowLow: value_q <= window_q[31:0];
        RegWindowHigh: value_q <= window_q[63:32];
        RegProgramLow: value_q <= program_q[31:0];
        RegProgramHigh: value_q <= program_q[63:32];
        RegInstructionCount: value_q <= count_q;
        RegReadAhead: value_q <= read_ahead_q;
        RegBusAttributes: value_q <= attributes_q;
        RegFaultCode: value_q <= 32'(progress_i.fault);
        RegFaultIndex: value_q <= progress_i.fault_index;
        RegLoadActivity: value_q <= 32'(modules_i[UnitLoad].activity);
        RegComputeActivity: value_q <= 32'(modules_i[UnitCompute].activity);
        RegStoreActivity: value_q <= 32'(modules_i[UnitStore].activity);
        RegLoadInstruction: value_q <= modules_i[UnitLoad].instruction;
        RegComputeInstruction: value_q <= modules_i[UnitCompute].instruction;
        RegStoreInstruction: value_q <= modules_i[UnitStore].instruction;
        default: value_q <= '0;
      endcase
      is_counter_q <= axi_i.ar_address >> 3 + $bits(counter_t) == RegCounters >> 3 + $bits(counter_t);
      is_high_word_q <= axi_i.ar_address[2];
    end
  end

`ifndef SYNTHESIS
  WriteResponseWaits_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && b_valid_q && !axi_i.b_ready) -> b_valid_q);
  ReadDataWaits_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && r_valid_q && !axi_i.r_ready) -> r_valid_q && axi_o.r_data == $past(axi_o.r_data));
  OneWriteAtATime_A: assert property (@(posedge clk_i) disable iff (!rst_ni) !(write_ready_q && b_valid_q));
`endif
endmodule
