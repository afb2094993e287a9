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

    input  logic         dispatch_i,
    output logic         room_o,
    input  insn_t        insn_i,
    input  insn_index_t  index_i,
    input  token_state_t tokens_i,
    output token_moves_t tokens_o,

    output logic     request_o,
    input  logic     grant_i,
    output address_t address_o,
    output burst_t   burst_o,
    input  logic     in_flight_i,
    input  logic     piece_valid_i,
    input  piece_t   piece_i,
    input  beat_t    beat_i,

    output logic         operands_read_o,
    output inp_row_t     inp_row_o,
    output wgt_row_t     wgt_row_o,
    input  inp_element_t inp_i,
    input  wgt_element_t wgt_i,

    input  logic         out_read_i,
    input  acc_row_t     out_row_i,
    output out_planes_t  out_o
);
  // Sequencing

  insn_t     insn;
  transfer_t transfer;
  set_t      set;
  activity_e work;
  fault_e    transfer_fault;
  logic is_load, has_steps, start, cutting, stepping, step_fault, gemm_busy, alu_busy, issuing, draining;

  assign transfer = transfer_t'(insn);
  assign set = set_t'(insn);
  assign is_load = transfer.opcode == OpLoad;
  assign has_steps = transfer.opcode == OpGemm || transfer.opcode == OpGemmx || transfer.opcode == OpAlu;
  assign issuing = cutting || stepping;
  assign draining = in_flight_i || gemm_busy || alu_busy;

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i,
      .room_o,
      .insn_i,
      .index_i,
      .tokens_i,
      .tokens_o,
      .insn_o      (insn),
      .may_start_i ((is_load || !in_flight_i) && (has_steps || !(gemm_busy || alu_busy))),
      .start_o     (start),
      .may_retire_i(!issuing && !(transfer.push_next && draining)),
      .working_i   (issuing || draining),
      .work_i      (work),
      .fault_i     (step_fault ? FaultIndexOutOfRange : transfer_fault),
      .status_o
  );

  // LOAD

  decoded_memory_t loaded;
  geometry_t       load_geometry;

  always_comb begin
    loaded = memory_of(insn);
    case (loaded.memory)
      MemUop:   load_geometry = UopGeometry;
      MemAcc:   load_geometry = AccGeometry;
      MemTable: load_geometry = TableGeometry;
      default:  load_geometry = OutGeometry;
    endcase
  end

  vta_bursts u_bursts (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .start_i   (start && is_load),
      .transfer_i(transfer),
      .geometry_i(load_geometry),
      .busy_o    (cutting),
      .fault_o   (transfer_fault),
      .valid_o   (request_o),
      .ready_i   (grant_i),
      .address_o,
      .burst_o
  );

  logic     uop_read;
  uop_row_t uop_row;
  uop_t     uop;

  vta_buffer #(
      .LogBytes(LogUopBytes),
      .LogDepth(LogUopDepth),
      .LogBanks(LogUopBanks)
  ) u_uop (
      .clk_i,
      .write_i   (piece_valid_i && piece_i.memory == MemUop),
      .piece_i,
      .beat_i,
      .padding_i ('0),
      .read_i    (uop_read),
      .read_row_i(uop_row),
      .element_o (uop)
  );

  logic        table_write;
  logic [31:0] table_data;

  vta_element #(
      .LogBytes(LogTableBytes)
  ) u_table_element (
      .clk_i,
      .valid_i   (HasTable && piece_valid_i && piece_i.memory == MemTable),
      .piece_i,
      .beat_i,
      .complete_o(table_write),
      .element_o (table_data)
  );

  // SET. The clamp takes its upper bound last, so a lower bound above it is as good as equal to it.

  sum_t low_q, high_q;

  always_ff @(posedge clk_i) begin
    if (launch_i) begin
      low_q  <= -128;
      high_q <= 127;
    end else if (HasRescaling && start && set.opcode == OpSet) begin
      low_q  <= sum_t'(set.value0) < sum_t'(set.value1) ? set.value0 : set.value1;
      high_q <= set.value1;
    end
  end

  // Steps. An instruction's first waits for the ALU to empty, and an ALU instruction's for the array too.

  mode_t    mode;
  indices_t indices;
  logic step_valid, new_dst, entered_q, offered, gemm_step;

  assign offered   = step_valid && (entered_q || !(alu_busy || (mode.alu && gemm_busy)));
  assign gemm_step = offered && !mode.alu;

  always_ff @(posedge clk_i) entered_q <= offered;

  vta_steps u_steps (
      .clk_i,
      .rst_ni,
      .start_i       (start && has_steps),
      .insn_i        (insn),
      .busy_o        (stepping),
      .out_of_range_o(step_fault),
      .uop_read_o    (uop_read),
      .uop_row_o     (uop_row),
      .uop_i         (uop),
      .valid_o       (step_valid),
      .ready_i       (gemm_step || alu_step_o),
      .mode_o        (mode),
      .indices_o     (indices),
      .new_dst_o     (new_dst)
  );

  logic gemm_read, gemm_write, alu_read, alu_write;
  acc_row_t gemm_read_row, gemm_write_row, alu_read_row, alu_write_row;
  acc_element_t acc, gemm_result, alu_result;

  vta_gemm u_gemm (
      .clk_i,
      .rst_ni,
      .step_i         (gemm_step),
      .mode_i         (mode),
      .indices_i      (indices),
      .new_dst_i      (new_dst),
      .busy_o         (gemm_busy),
      .operands_read_o,
      .inp_row_o,
      .wgt_row_o,
      .inp_i,
      .wgt_i,
      .acc_read_o     (gemm_read),
      .acc_read_row_o (gemm_read_row),
      .acc_i          (acc),
      .acc_write_o    (gemm_write),
      .acc_write_row_o(gemm_write_row),
      .acc_o          (gemm_result)
  );

  vta_alu u_alu (
      .clk_i,
      .rst_ni,
      .start_i        (start),
      .valid_i        (offered && mode.alu),
      .ready_o        (alu_step_o),
      .mode_i         (mode),
      .indices_i      (indices),
      .busy_o         (alu_busy),
      .low_i          (low_q),
      .high_i         (high_q),
      .table_write_i  (table_write),
      .table_row_i    (piece_i.position[LogTableBytes+:LogTableDepth]),
      .table_data_i   (piece_i.padding ? '0 : table_data),
      .acc_read_o     (alu_read),
      .acc_read_row_o (alu_read_row),
      .acc_i          (acc),
      .acc_write_o    (alu_write),
      .acc_write_row_o(alu_write_row),
      .acc_o          (alu_result)
  );

  vta_accumulators u_accumulators (
      .clk_i,
      .piece_valid_i,
      .piece_i,
      .beat_i,
      .gemm_write_i(gemm_write),
      .gemm_row_i  (gemm_write_row),
      .gemm_i      (gemm_result),
      .alu_write_i (alu_write),
      .alu_row_i   (alu_write_row),
      .alu_i       (alu_result),
      .read_i      (gemm_read || alu_read),
      .read_row_i  (gemm_read ? gemm_read_row : alu_read_row),
      .element_o   (acc),
      .out_read_i,
      .out_row_i,
      .out_o
  );

  always_comb begin
    if (cutting || in_flight_i) work = ActivityMemory;
    else if (offered && mode.alu && !alu_step_o) work = ActivityOperands;
    else work = ActivityBusy;
  end

  logic unused_fields;
  assign unused_fields = ^{set, loaded};

`ifndef SYNTHESIS
  OneWriter_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $onehot0({gemm_write, alu_write, piece_valid_i}));
  OneReader_A: assert property (@(posedge clk_i) disable iff (!rst_ni) !(gemm_read && alu_read));
`endif
endmodule
