// The three modules, and what joins them: four token queues and the reads of each other's buffers.
module vta_modules
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     launch_i,
    input  address_t window_bytes_i,
    output status_t  status_o      [Units],
    output logic     gemm_step_o,
    output logic     alu_step_o,

    input  logic           [Units-1:0] dispatch_i,
    output logic           [Units-1:0] room_o,
    input  numbered_insn_t             insn_i,

    // Load and compute read DRAM, store writes it.
    output burst_request_t  ports_o[Units],
    input  burst_response_t ports_i[Units],

    input logic   load_piece_i,
    input logic   compute_piece_i,
    input piece_t piece_i,

    input  acc_access_t out_read_i,
    output out_planes_t out_o,
    output logic        out_interleaved_o
);
  token_state_t tokens[Units];
  token_moves_t moves [Units];

  assign tokens[UnitLoad].can_pop.prev   = 1'b0;
  assign tokens[UnitLoad].can_push.prev  = 1'b0;
  assign tokens[UnitStore].can_pop.next  = 1'b0;
  assign tokens[UnitStore].can_push.next = 1'b0;

  for (genvar unit = 0; unit + 1 < Units; unit++) begin : g_tokens
    vta_semaphore #(
        .LogLimit(LogTokenQueueDepth)
    ) u_forward (
        .clk_i,
        .rst_ni,
        .add_i (moves[unit].push.next),
        .take_i(moves[unit+1].pop.prev),
        .any_o (tokens[unit+1].can_pop.prev),
        .room_o(tokens[unit].can_push.next)
    );

    vta_semaphore #(
        .LogLimit(LogTokenQueueDepth)
    ) u_backward (
        .clk_i,
        .rst_ni,
        .add_i (moves[unit+1].push.prev),
        .take_i(moves[unit].pop.next),
        .any_o (tokens[unit].can_pop.next),
        .room_o(tokens[unit+1].can_push.prev)
    );
  end

  operand_rows_t  operand_rows;
  inp_element_t   inp;
  wgt_element_t   wgt;
  scale_element_t scales;

  assign gemm_step_o = operand_rows.read;

  vta_load u_load (
      .clk_i,
      .rst_ni,
      .launch_i,
      .window_bytes_i,
      .status_o      (status_o[UnitLoad]),
      .dispatch_i    (dispatch_i[UnitLoad]),
      .room_o        (room_o[UnitLoad]),
      .insn_i,
      .tokens_i      (tokens[UnitLoad]),
      .tokens_o      (moves[UnitLoad]),
      .port_o        (ports_o[UnitLoad]),
      .port_i        (ports_i[UnitLoad]),
      .piece_valid_i (load_piece_i),
      .piece_i,
      .operand_rows_i(operand_rows),
      .inp_o         (inp),
      .wgt_o         (wgt),
      .scales_o      (scales)
  );

  vta_compute u_compute (
      .clk_i,
      .rst_ni,
      .launch_i,
      .window_bytes_i,
      .status_o      (status_o[UnitCompute]),
      .alu_step_o,
      .dispatch_i    (dispatch_i[UnitCompute]),
      .room_o        (room_o[UnitCompute]),
      .insn_i,
      .tokens_i      (tokens[UnitCompute]),
      .tokens_o      (moves[UnitCompute]),
      .port_o        (ports_o[UnitCompute]),
      .port_i        (ports_i[UnitCompute]),
      .piece_valid_i (compute_piece_i),
      .piece_i,
      .operand_rows_o(operand_rows),
      .inp_i         (inp),
      .wgt_i         (wgt),
      .scales_i      (scales),
      .out_read_i,
      .out_o
  );

  vta_store u_store (
      .clk_i,
      .rst_ni,
      .launch_i,
      .window_bytes_i,
      .status_o     (status_o[UnitStore]),
      .dispatch_i   (dispatch_i[UnitStore]),
      .room_o       (room_o[UnitStore]),
      .insn_i,
      .tokens_i     (tokens[UnitStore]),
      .tokens_o     (moves[UnitStore]),
      .port_o       (ports_o[UnitStore]),
      .port_i       (ports_i[UnitStore]),
      .interleaved_o(out_interleaved_o)
  );
endmodule
