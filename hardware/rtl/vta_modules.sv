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

    input  logic        [Units-1:0] dispatch_i,
    output logic        [Units-1:0] room_o,
    input  insn_t                   insn_i,
    input  insn_index_t             index_i,

    // Load and compute read DRAM, store writes it.
    output logic     [Units-1:0] request_o,
    input  logic     [Units-1:0] grant_i,
    output address_t             address_o    [Units],
    output burst_t               burst_o      [Units],
    input  logic     [Units-1:0] in_flight_i,

    input logic   load_piece_i,
    input logic   compute_piece_i,
    input piece_t piece_i,
    input beat_t  beat_i,

    input  logic         out_read_i,
    input  acc_row_t     out_row_i,
    output out_planes_t  out_o
);
  token_state_t tokens[Units];
  token_moves_t moves [Units];

  assign tokens[UnitLoad].can_pop.prev   = 1'b0;
  assign tokens[UnitLoad].can_push.prev  = 1'b0;
  assign tokens[UnitStore].can_pop.next  = 1'b0;
  assign tokens[UnitStore].can_push.next = 1'b0;

  for (genvar unit = 0; unit + 1 < Units; unit++) begin : g_tokens
    vta_semaphore #(
        .Limit(1 << LogTokenQueueDepth)
    ) u_forward (
        .clk_i,
        .rst_ni,
        .add_i (moves[unit].push.next),
        .take_i(moves[unit+1].pop.prev),
        .any_o (tokens[unit+1].can_pop.prev),
        .room_o(tokens[unit].can_push.next)
    );

    vta_semaphore #(
        .Limit(1 << LogTokenQueueDepth)
    ) u_backward (
        .clk_i,
        .rst_ni,
        .add_i (moves[unit+1].push.prev),
        .take_i(moves[unit].pop.next),
        .any_o (tokens[unit].can_pop.next),
        .room_o(tokens[unit+1].can_push.prev)
    );
  end

  inp_row_t     inp_row;
  wgt_row_t     wgt_row;
  inp_element_t inp;
  wgt_element_t wgt;

  vta_load u_load (
      .clk_i,
      .rst_ni,
      .launch_i,
      .window_bytes_i,
      .status_o     (status_o[UnitLoad]),
      .dispatch_i   (dispatch_i[UnitLoad]),
      .room_o       (room_o[UnitLoad]),
      .insn_i,
      .index_i,
      .tokens_i     (tokens[UnitLoad]),
      .tokens_o     (moves[UnitLoad]),
      .request_o    (request_o[UnitLoad]),
      .grant_i      (grant_i[UnitLoad]),
      .address_o    (address_o[UnitLoad]),
      .burst_o      (burst_o[UnitLoad]),
      .in_flight_i  (in_flight_i[UnitLoad]),
      .piece_valid_i(load_piece_i),
      .piece_i,
      .beat_i,
      .read_i       (gemm_step_o),
      .inp_row_i    (inp_row),
      .wgt_row_i    (wgt_row),
      .inp_o        (inp),
      .wgt_o        (wgt)
  );

  vta_compute u_compute (
      .clk_i,
      .rst_ni,
      .launch_i,
      .window_bytes_i,
      .status_o       (status_o[UnitCompute]),
      .alu_step_o,
      .dispatch_i     (dispatch_i[UnitCompute]),
      .room_o         (room_o[UnitCompute]),
      .insn_i,
      .index_i,
      .tokens_i       (tokens[UnitCompute]),
      .tokens_o       (moves[UnitCompute]),
      .request_o      (request_o[UnitCompute]),
      .grant_i        (grant_i[UnitCompute]),
      .address_o      (address_o[UnitCompute]),
      .burst_o        (burst_o[UnitCompute]),
      .in_flight_i    (in_flight_i[UnitCompute]),
      .piece_valid_i  (compute_piece_i),
      .piece_i,
      .beat_i,
      .operands_read_o(gemm_step_o),
      .inp_row_o      (inp_row),
      .wgt_row_o      (wgt_row),
      .inp_i          (inp),
      .wgt_i          (wgt),
      .out_read_i,
      .out_row_i,
      .out_o
  );

  vta_store u_store (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .status_o   (status_o[UnitStore]),
      .dispatch_i (dispatch_i[UnitStore]),
      .room_o     (room_o[UnitStore]),
      .insn_i,
      .index_i,
      .tokens_i   (tokens[UnitStore]),
      .tokens_o   (moves[UnitStore]),
      .request_o  (request_o[UnitStore]),
      .grant_i    (grant_i[UnitStore]),
      .address_o  (address_o[UnitStore]),
      .burst_o    (burst_o[UnitStore]),
      .in_flight_i(in_flight_i[UnitStore])
  );
endmodule
