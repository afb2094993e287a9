// The compute module: the micro-op buffer, the array, the ALU and the accumulators.
//
// An instruction retires once its last burst or step is issued, and the next starts under its tail. Only a
// token for store waits for the tail; load's need not, since a step reads INP and WGT as it is issued.
module vta_compute
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     launch_i,
    input  address_t window_bytes_i,
    output status_t  status_o,
    output logic     alu_step_o,

    input  logic           dispatch_i,
    output logic           room_o,
    input  numbered_insn_t insn_i,
    input  token_state_t   tokens_i,
    output token_moves_t   tokens_o,

    output burst_request_t  port_o,
    input  burst_response_t port_i,
    input  logic            piece_valid_i,
    input  piece_t          piece_i,

    output operand_rows_t  operand_rows_o,
    input  inp_element_t   inp_i,
    input  wgt_element_t   wgt_i,
    input  scale_element_t scales_i,

    input  acc_access_t out_read_i,
    output out_planes_t out_o
);
  // Sequencing

  // Counts down the cycles until ACC holds the result of the last step issued. That never grows by waiting,
  // so it is all that a later instruction needs to know.
  typedef logic [$clog2(ArrayWriteCycle + MaxAluStages + 3)-1:0] tail_t;
  tail_t tail_d, tail_q;

  insn_t     insn;
  transfer_t transfer;
  set_t      set;
  activity_e work;
  fault_e    transfer_fault;
  logic is_load, is_set, has_steps, may_start, start, issuing, draining;
  logic cutting, more_steps, step_valid, step_fault, gemm_step, alu_holding;

  assign transfer = transfer_t'(insn);
  assign set = set_t'(insn);
  assign is_load = transfer.opcode == OpLoad;
  assign is_set = transfer.opcode == OpSet;
  assign has_steps = transfer.opcode == OpGemm || transfer.opcode == OpGemmx || transfer.opcode == OpAlu;
  assign issuing = cutting || more_steps || alu_holding || (step_valid && !gemm_step);
  assign draining = port_i.in_flight || tail_q != '0 || gemm_step;

  always_comb begin
    if (is_load) may_start = tail_q <= tail_t'(LoadLeadCycles);
    else if (has_steps || (is_set && set.setting == SetMode)) may_start = !port_i.in_flight;
    else may_start = !port_i.in_flight && tail_q == '0;

    if (alu_holding && !alu_step_o) work = ActivityOperands;
    else if ((cutting || port_i.in_flight) && tail_q == '0) work = ActivityMemory;
    else work = ActivityBusy;
  end

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i,
      .room_o,
      .insn_i,
      .tokens_i,
      .tokens_o,
      .insn_o      (insn),
      .may_start_i (may_start),
      .start_o     (start),
      .may_retire_i(!issuing && !(transfer.push_next && draining)),
      .working_i   (issuing || draining),
      .work_i      (work),
      .fault_i     (step_fault ? FaultIndexOutOfRange : transfer_fault),
      .status_o
  );

  // LOAD and SET

  vta_transfer #(
      .Served(ComputeMemories)
  ) u_transfer (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .start_i   (start && is_load),
      .transfer_i(transfer),
      .busy_o    (cutting),
      .fault_o   (transfer_fault),
      .request_o (port_o),
      .grant_i   (port_i.grant)
  );

  logic     uop_read;
  uop_row_t uop_row;
  uop_t     uop;

  vta_buffer #(
      .Memory  (MemUop),
      .LogDepth(LogUopDepth),
      .LogBanks(LogUopBanks)
  ) u_uop (
      .clk_i,
      .write_i      (piece_valid_i && piece_i.memory == MemUop),
      .piece_i,
      .interleaved_i(1'b0),
      .read_i       (uop_read),
      .read_row_i   (uop_row),
      .element_o    (uop)
  );

  logic        table_write;
  table_row_t  table_row;
  logic [31:0] table_data;

  vta_element #(
      .LogBytes(LogTableBytes),
      .LogDepth(LogTableDepth)
  ) u_table_element (
      .clk_i,
      .valid_i  (HasTable && piece_valid_i && piece_i.memory == MemTable),
      .piece_i,
      .write_o  (table_write),
      .row_o    (table_row),
      .element_o(table_data)
  );

  sum_t low, high;
  array_flags_t flags;
  array_constants_t constants;

  vta_settings u_settings (
      .clk_i,
      .launch_i,
      .valid_i    (start && is_set),
      .set_i      (set),
      .low_o      (low),
      .high_o     (high),
      .flags_o    (flags),
      .constants_o(constants)
  );

  // Steps

  step_t      step;
  gemm_mode_t gemm_mode;
  alu_mode_t  alu_mode;
  logic is_alu, alu_ready, admitted_d, admitted_q, after_alu_q;

  vta_steps u_steps (
      .clk_i,
      .rst_ni,
      .start_i       (start && has_steps),
      .insn_i        (insn),
      .flags_i       (flags),
      .constants_i   (constants),
      .more_o        (more_steps),
      .out_of_range_o(step_fault),
      .uop_read_o    (uop_read),
      .uop_row_o     (uop_row),
      .uop_i         (uop),
      .valid_o       (step_valid),
      .ready_i       (admitted_q && alu_ready),
      .step_o        (step),
      .is_alu_o      (is_alu),
      .gemm_mode_o   (gemm_mode),
      .alu_mode_o    (alu_mode)
  );

  assign gemm_step = step_valid && admitted_q && !is_alu;

  // An instruction is admitted once its first read of ACC would come after the last write. One that
  // requantises and reads nothing follows the array's steps at once, since its writes cannot overtake theirs.
  always_comb begin
    if (step_valid && admitted_q) admitted_d = 1'b1;
    else if (is_alu) admitted_d = tail_q <= tail_t'(AluReadCycle + 1);
    else if (tail_q <= tail_t'(ArrayReadCycle + 1)) admitted_d = 1'b1;
    else admitted_d = gemm_mode.flags.requantize && gemm_mode.overwrite && !gemm_mode.flags.residual && !after_alu_q;

    if (alu_step_o) tail_d = tail_t'(alu_stages(alu_mode.operation)) + tail_t'(2);
    else if (gemm_step) tail_d = tail_t'(ArrayWriteCycle + (gemm_mode.flags.requantize ? ClampedStage : 0));
    else tail_d = tail_q - tail_t'(tail_q != '0);
  end

  always_ff @(posedge clk_i) begin
    tail_q <= rst_ni ? tail_d : '0;
    admitted_q <= admitted_d;
    if (alu_step_o || gemm_step) after_alu_q <= alu_step_o;
  end

  acc_access_t gemm_read, gemm_write, alu_read, alu_write;
  acc_element_t acc, sums, alu_result;
  handover_t handover;

  vta_gemm u_gemm (
      .clk_i,
      .rst_ni,
      .valid_i    (gemm_step),
      .step_i     (step),
      .mode_i     (gemm_mode),
      .operand_rows_o,
      .inp_i,
      .wgt_i,
      .acc_read_o (gemm_read),
      .acc_i      (acc),
      .acc_write_o(gemm_write),
      .sums_o     (sums),
      .handover_o (handover)
  );

  vta_alu u_alu (
      .clk_i,
      .rst_ni,
      .valid_i      (step_valid && admitted_q && is_alu),
      .ready_o      (alu_ready),
      .step_i       (step),
      .mode_i       (alu_mode),
      .holding_o    (alu_holding),
      .issue_o      (alu_step_o),
      .handover_i   (handover),
      .sums_i       (sums),
      .scales_i,
      .low_i        (low),
      .high_i       (high),
      .table_write_i(table_write),
      .table_row_i  (table_row),
      .table_data_i (table_data),
      .acc_read_o   (alu_read),
      .acc_i        (acc),
      .acc_write_o  (alu_write),
      .acc_o        (alu_result)
  );

  vta_accumulators u_accumulators (
      .clk_i,
      .piece_valid_i,
      .piece_i,
      .gemm_write_i(gemm_write),
      .gemm_i      (sums),
      .alu_write_i (alu_write),
      .alu_i       (alu_result),
      .read_i      (gemm_read.valid ? gemm_read : alu_read),
      .element_o   (acc),
      .out_read_i,
      .out_o
  );

`ifndef SYNTHESIS
  OneWriter_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      2'(gemm_write.valid) + 2'(alu_write.valid) + 2'(piece_valid_i) <= 2'd1);
  OneReader_A: assert property (@(posedge clk_i) disable iff (!rst_ni) !(gemm_read.valid && alu_read.valid));
  TailCoversWrites_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      gemm_write.valid || alu_write.valid -> tail_q != '0);
`endif
endmodule
