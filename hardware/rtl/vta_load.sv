// The load module, with the INP, WGT and SCALE buffers. A LOAD that gives no token retires as soon as it has
// asked for its data, so the next one's latency overlaps its own.
module vta_load
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     launch_i,
    input  address_t window_bytes_i,
    output status_t  status_o,

    input  logic           dispatch_i,
    output logic           room_o,
    input  numbered_insn_t insn_i,
    input  token_state_t   tokens_i,
    output token_moves_t   tokens_o,

    output burst_request_t  port_o,
    input  burst_response_t port_i,
    input  logic            piece_valid_i,
    input  piece_t          piece_i,

    input  operand_rows_t  operand_rows_i,
    output inp_element_t   inp_o,
    output wgt_element_t   wgt_o,
    output scale_element_t scales_o
);
  insn_t           insn;
  transfer_t       transfer;
  set_t            set;
  decoded_memory_t loaded;
  fault_e          fault;
  logic is_set, is_scale, start, cutting, issuing;

  assign transfer = transfer_t'(insn);
  assign set = set_t'(insn);
  assign loaded = memory_of(insn);
  assign is_set = (HasPadValue || HasInterleave) && set.opcode == OpSet;
  assign is_scale = HasFusedRequantize && !is_set && loaded.memory == MemScale;

  // Compute gives its token as it issues a GEMMX's last step, which reads SCALE some cycles later. A LOAD of
  // SCALE waits those out, so that compute need not.
  logic [ScaleHoldCycles:1] held_q;

  always_ff @(posedge clk_i) held_q <= rst_ni ? {held_q[ScaleHoldCycles-1:1], start && is_scale} : '0;

  assign issuing = cutting || held_q != '0;

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i,
      .room_o,
      .insn_i,
      .tokens_i,
      .tokens_o,
      .insn_o      (insn),
      .may_start_i (!(is_set && port_i.in_flight)),
      .start_o     (start),
      .may_retire_i(!issuing && !(transfer.push_next && port_i.in_flight)),
      .working_i   (issuing || port_i.in_flight),
      .work_i      (ActivityBusy),
      .fault_i     (fault),
      .status_o
  );

  vta_transfer #(
      .Served(LoadMemories)
  ) u_transfer (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .start_i   ((start && !is_set && !is_scale) || held_q[ScaleHoldCycles]),
      .transfer_i(transfer),
      .busy_o    (cutting),
      .fault_o   (fault),
      .request_o (port_o),
      .grant_i   (port_i.grant)
  );

  logic [7:0] pad_value_q;
  logic interleaved_q;

  always_ff @(posedge clk_i) begin
    if (launch_i) begin
      {pad_value_q, interleaved_q} <= '0;
    end else if (start && is_set) begin
      if (set.setting == SetPadValue) pad_value_q <= set.value0[7:0];
      else interleaved_q <= set.value0[0];
    end
  end

  // The buffers

  piece_t inp_piece;

  always_comb begin
    inp_piece = piece_i;
    if (HasPadValue && piece_i.padding) inp_piece.beat = {BusBytes{pad_value_q}};
  end

  vta_buffer #(
      .Memory  (MemInp),
      .LogDepth(LogInpDepth),
      .LogBanks(LogInpBanks)
  ) u_inp (
      .clk_i,
      .write_i      (piece_valid_i && piece_i.memory == MemInp),
      .piece_i      (inp_piece),
      .interleaved_i(interleaved_q),
      .read_i       (operand_rows_i.read),
      .read_row_i   (operand_rows_i.inp_row),
      .element_o    (inp_o)
  );

  vta_buffer #(
      .Memory  (MemWgt),
      .LogDepth(LogWgtDepth),
      .LogBanks(LogWgtBanks)
  ) u_wgt (
      .clk_i,
      .write_i      (piece_valid_i && piece_i.memory != MemInp && piece_i.memory != MemScale),
      .piece_i,
      .interleaved_i(1'b0),
      .read_i       (operand_rows_i.read),
      .read_row_i   (operand_rows_i.wgt_row),
      .element_o    (wgt_o)
  );

  if (HasFusedRequantize) begin : g_scales
    vta_scales u_scales (
        .clk_i,
        .write_i   (piece_valid_i && piece_i.memory == MemScale),
        .piece_i,
        .read_row_i(operand_rows_i.scale_row),
        .element_o (scales_o)
    );
  end else begin : g_no_scales
    assign scales_o = '0;
  end

  logic unused_fields;
  assign unused_fields = ^{set, loaded, operand_rows_i};
endmodule
