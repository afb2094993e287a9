// The AXI read channels. Grants one burst a cycle by fixed priority, and hands what returns, in that order,
// to its reader. A burst keeps its slot until its last piece is cut, and is in flight a cycle longer.
module vta_read_port
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic [63:LogPageBytes] base_page_i,
    input  logic [           15:0] read_ahead_beats_i,
    input  logic                   launch_i,
    input  logic                   halt_i,
    output logic                   idle_o,
    output logic                   error_o,  // in the piece that is being handed over

    input  burst_request_t  [Readers-1:0] requests_i,
    output burst_response_t [Readers-1:0] responses_o,
    output logic            [Readers-1:0] piece_valid_o,
    output piece_t                        piece_o,

    output axi_read_request_t  axi_o,
    input  axi_read_response_t axi_i
);
  // Granting

  // The read-ahead less the beats on their way. Load waits while it is negative.
  typedef logic [max(16, LogOutstandingBursts + $bits(beats_t)):0] credit_t;

  credit_t credit_d, credit_q;
  reader_e winner;
  burst_request_t request;
  axi_burst_t ar_q;
  logic ar_valid_q, granting, slot_free, any_slot_used, burst_done, last_piece;
  beats_t returned_beats;

  always_comb begin
    if (requests_i[ReaderCompute].valid) {winner, request} = {ReaderCompute, requests_i[ReaderCompute]};
    else if (requests_i[ReaderFetch].valid) {winner, request} = {ReaderFetch, requests_i[ReaderFetch]};
    else {winner, request} = {ReaderLoad, requests_i[ReaderLoad]};

    granting = request.valid && !halt_i && slot_free && (!ar_valid_q || axi_i.ar_ready) &&
        (winner != ReaderLoad || !credit_q[$high(credit_q)]);

    credit_d = credit_q + (last_piece ? credit_t'(returned_beats) : '0) -
        (granting ? credit_t'(request.burst.beats) : '0);
    if (launch_i) credit_d = credit_t'(read_ahead_beats_i);
  end

  always_ff @(posedge clk_i) begin
    credit_q <= credit_d;
    if (!ar_valid_q || axi_i.ar_ready) begin
      ar_valid_q <= granting && request.burst.beats != '0;
      ar_q <= axi_burst(base_page_i, request.address, request.burst.beats);
    end
    if (!rst_ni) ar_valid_q <= 1'b0;
  end

  vta_semaphore #(
      .LogLimit(LogOutstandingBursts)
  ) u_slots (
      .clk_i,
      .rst_ni,
      .add_i (granting),
      .take_i(burst_done),
      .any_o (any_slot_used),
      .room_o(slot_free)
  );

  assign idle_o = !any_slot_used;

  for (genvar reader = 0; reader < Readers; reader++) begin : g_reader
    logic grant, in_flight, unused_room;

    assign grant = granting && winner == reader;
    assign responses_o[reader] = '{grant: grant, in_flight: in_flight};

    vta_semaphore #(
        .LogLimit(LogOutstandingBursts + 1)
    ) u_in_flight (
        .clk_i,
        .rst_ni,
        .add_i (grant),
        .take_i(last_piece && piece_valid_o[reader]),
        .any_o (in_flight),
        .room_o(unused_room)
    );
  end

  // Receiving

  burst_t oldest;
  logic [$bits(reader_e)-1:0] oldest_reader;
  logic any_granted, take_oldest, r_ready;

  vta_fifo #(
      .Width   ($bits(reader_e) + $bits(burst_t)),
      .LogDepth(LogOutstandingBursts)
  ) u_granted (
      .clk_i,
      .rst_ni,
      .push_i (granting),
      .data_i ({winner, request.burst}),
      .valid_o(any_granted),
      .pop_i  (take_oldest),
      .head_o ({oldest_reader, oldest})
  );

  vta_pieces u_pieces (
      .clk_i,
      .rst_ni,
      .valid_i  (any_granted),
      .take_o   (take_oldest),
      .reader_i (reader_e'(oldest_reader)),
      .burst_i  (oldest),
      .done_o   (burst_done),
      .r_valid_i(axi_i.r_valid),
      .r_ready_o(r_ready),
      .r_data_i (axi_i.r_data),
      .r_error_i(axi_i.r_error),
      .piece_valid_o,
      .piece_o,
      .last_o   (last_piece),
      .beats_o  (returned_beats),
      .error_o
  );

  assign axi_o = '{ar_valid: ar_valid_q, ar: ar_q, r_ready: r_ready};

`ifndef SYNTHESIS
  AddressWaits_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && ar_valid_q && !axi_i.ar_ready) -> ar_valid_q && ar_q == $past(ar_q));
  NothingAskedWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) idle_o -> !ar_valid_q);
`endif
endmodule
