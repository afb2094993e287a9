// The AXI read channels. Grants one burst a cycle by fixed priority, and hands what returns, in that order,
// to its reader at one piece a cycle. Readers never refuse a piece.
module vta_read_port
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic [63:LogPageBytes] base_page_i,
    input  logic [           15:0] read_ahead_beats_i,
    input  logic                   halt_i,
    output logic                   idle_o,
    output logic                   error_o,
    output reader_e                error_reader_o,

    input  logic     [Readers-1:0] request_i,
    output logic     [Readers-1:0] grant_o,
    input  address_t               address_i  [Readers],
    input  burst_t                 burst_i    [Readers],
    output logic     [Readers-1:0] in_flight_o,

    output logic   [Readers-1:0] piece_valid_o,
    output piece_t               piece_o,
    output beat_t                beat_o,

    output logic         ar_valid_o,
    input  logic         ar_ready_i,
    output axi_request_t ar_o,
    input  logic         r_valid_i,
    output logic         r_ready_o,
    input  beat_t        r_data_i,
    input  logic         r_error_i
);
  // Granting

  reader_e winner;
  logic granting, slots_full, slots_empty, burst_done;
  logic [15:0] beats_ahead_q;

  always_comb begin
    if (request_i[ReaderCompute]) winner = ReaderCompute;
    else if (request_i[ReaderFetch]) winner = ReaderFetch;
    else winner = ReaderLoad;

    granting = request_i != '0 && !halt_i && !slots_full && (!ar_valid_o || ar_ready_i) &&
        (winner != ReaderLoad || beats_ahead_q <= read_ahead_beats_i);
    grant_o = Readers'(granting) << winner;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) ar_valid_o <= 1'b0;
    else if (granting) ar_valid_o <= burst_i[winner].beats != '0;
    else if (ar_ready_i) ar_valid_o <= 1'b0;

    if (granting) ar_o <= axi_request(base_page_i, address_i[winner], burst_i[winner].beats);
  end

  burst_t     burst;
  logic [1:0] reader;

  vta_fifo #(
      .Width($bits(reader) + $bits(burst)),
      .Depth(MaxOutstandingBursts)
  ) u_granted (
      .clk_i,
      .rst_ni,
      .push_i (granting),
      .data_i ({winner, burst_i[winner]}),
      .full_o (slots_full),
      .pop_i  (burst_done),
      .head_o ({reader, burst}),
      .empty_o(slots_empty)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) beats_ahead_q <= '0;
    else if (granting || burst_done) begin
      beats_ahead_q <= beats_ahead_q + (granting ? 16'(burst_i[winner].beats) : '0) -
          (burst_done ? 16'(burst.beats) : '0);
    end
  end

  logic [Readers-1:0] unused_room;

  for (genvar each = 0; each < Readers; each++) begin : g_in_flight
    vta_semaphore #(
        .Limit(MaxOutstandingBursts)
    ) u_bursts (
        .clk_i,
        .rst_ni,
        .add_i (grant_o[each]),
        .take_i(burst_done && reader == each),
        .any_o (in_flight_o[each]),
        .room_o(unused_room[each])
    );
  end

  assign idle_o = slots_empty;

  // Cutting the oldest burst into pieces

  typedef logic [LogBusBytes:0] piece_bytes_t;

  beat_t beat_q;
  logic beat_valid_q, beat_error_q, started_q;
  position_t position_q, position, step, bytes_left;
  beat_offset_t offset;
  piece_bytes_t piece_bytes, to_boundary;
  logic padding, cutting, last_piece;

  always_comb begin
    position = started_q ? position_q : burst.start;
    padding = position < burst.data;
    bytes_left = burst.stop - position;
    offset = beat_offset_t'(position) + burst.skew;
    piece_bytes = piece_bytes_t'(1) << burst.log_piece_bytes;
    to_boundary = piece_bytes - (piece_bytes_t'(offset) & (piece_bytes - 1'b1));
    step = padding ? position_t'(1) << burst.log_element_bytes : position_t'(to_boundary);
    last_piece = bytes_left <= step;

    cutting = !slots_empty && (padding || beat_valid_q);
    burst_done = cutting && last_piece;
    r_ready_o = !beat_valid_q ||
        (!padding && (last_piece || offset + beat_offset_t'(to_boundary) == '0));
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      beat_valid_q <= 1'b0;
      started_q <= 1'b0;
      piece_valid_o <= '0;
    end else begin
      if (r_ready_o) beat_valid_q <= r_valid_i;
      if (cutting) started_q <= !last_piece;
      piece_valid_o <= Readers'(cutting) << reader;
    end

    if (r_valid_i && r_ready_o) begin
      beat_q <= r_data_i;
      beat_error_q <= r_error_i;
    end

    if (cutting) begin
      position_q <= position + step;
      beat_o <= beat_q;
      piece_o <= '{
          memory: burst.memory,
          padding: padding,
          position: position,
          offset: offset,
          bytes: padding ? '0 : last_piece ? piece_bytes_t'(bytes_left) : to_boundary
      };
    end
  end

  assign error_o = beat_valid_q && beat_error_q;
  assign error_reader_o = reader_e'(reader);

`ifndef SYNTHESIS
  BeatsWereAskedFor_A: assert property (@(posedge clk_i) disable iff (!rst_ni) beat_valid_q |-> !slots_empty);
`endif
endmodule
