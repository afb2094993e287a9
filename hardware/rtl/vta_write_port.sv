// The AXI write channels. Sends each burst's bytes from the OUT buffer at one piece a cycle, with no gap
// between bursts. A burst is in flight until its response.
module vta_write_port
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic [63:LogPageBytes] base_page_i,
    input  logic                   interleaved_i,
    input  logic                   halt_i,
    output logic                   error_o,  // in the response of the cycle before

    input  burst_request_t  request_i,
    output burst_response_t response_o,

    output acc_access_t out_read_o,
    input  out_planes_t out_planes_i,

    output axi_write_request_t  axi_o,
    input  axi_write_response_t axi_i
);
  localparam int LogPiece = LogPieceBytes[MemOut];
  localparam int PieceBytes = 1 << LogPiece;
  localparam int PieceBits = 8 * PieceBytes;
  localparam beat_offset_t PieceMask = beat_offset_t'(PieceBytes - 1);

  // Stage 1 reads the element, stage 2 moves a piece of it into the beat. Both wait while a beat is refused.
  typedef struct packed {
    logic         valid;
    memory_e      memory;
    position_t    position;
    beat_offset_t offset;
    beat_offset_t last_byte;
    beats_t       beats_left;
  } reading_t;

  typedef struct packed {
    logic                   valid;
    memory_e                memory;
    logic [LogOutBytes-1:0] element_offset;
    beat_offset_t           offset;
    logic                   ends_beat;
    logic                   ends_burst;
  } moving_t;

  reading_t reading_d, reading_q;
  moving_t moving_d, moving_q;
  axi_burst_t aw_q;
  logic aw_valid_q, w_valid_q, w_last_q;
  logic advance, ends_beat, ends_burst, stage_free, slot_free, grant, in_flight;

  assign advance = !w_valid_q || axi_i.w_ready;
  assign ends_beat = &(reading_q.offset | PieceMask);
  assign ends_burst = reading_q.beats_left == beats_t'(1) && (reading_q.offset | PieceMask) == reading_q.last_byte;
  assign stage_free = !reading_q.valid || (advance && ends_burst);
  assign grant = request_i.valid && !halt_i && slot_free && (!aw_valid_q || axi_i.aw_ready) && stage_free;

  assign out_read_o = '{valid: reading_q.valid && advance, row: reading_q.position[LogOutBytes+:LogAccDepth]};

  always_comb begin
    reading_d = reading_q;
    if (out_read_o.valid) begin
      reading_d.position = reading_q.position + position_t'(PieceBytes);
      reading_d.offset = reading_q.offset + beat_offset_t'(PieceBytes);
      reading_d.beats_left = reading_q.beats_left - beats_t'(ends_beat);
    end
    if (stage_free) begin
      reading_d.valid = grant;
      reading_d.memory = request_i.burst.placement.memory;
      reading_d.offset = request_i.burst.first_byte;
      reading_d.last_byte = request_i.burst.last_byte;
      reading_d.beats_left = request_i.burst.beats;
      if (request_i.burst.starts_row) reading_d.position = request_i.burst.placement.position;
    end

    moving_d = '{
        valid: reading_q.valid,
        memory: reading_q.memory,
        element_offset: reading_q.position[LogOutBytes-1:0],
        offset: reading_q.offset,
        ends_beat: ends_beat || ends_burst,
        ends_burst: ends_burst
    };
  end

  always_ff @(posedge clk_i) begin
    reading_q <= reading_d;
    if (advance) begin
      moving_q  <= moving_d;
      w_valid_q <= moving_q.valid && moving_q.ends_beat;
      w_last_q  <= moving_q.ends_burst;
    end
    if (!aw_valid_q || axi_i.aw_ready) begin
      aw_valid_q <= grant;
      aw_q <= axi_burst(base_page_i, request_i.address, request_i.burst.beats);
    end
    error_o <= axi_i.b_valid && axi_i.b_error;
    if (!rst_ni) {reading_q.valid, moving_q.valid, w_valid_q, aw_valid_q, error_o} <= '0;
  end

  function automatic logic [PieceBits-1:0] piece_of(out_planes_t planes);
    out_element_t plane, in_dram;
    plane   = HasWideStore && moving_q.memory == MemOutHigh ? planes.high : planes.low;
    in_dram = plane;
    if (HasInterleave && interleaved_i) begin
      for (int lane = 0; lane < Lanes; lane++) in_dram[interleaved(lane, BlockOut)] = plane[lane];
    end
    return in_dram[32'(moving_q.element_offset)>>LogPiece<<LogPiece+:PieceBytes] ^
        {PieceBytes{HasWideStore && moving_q.memory == MemOutLow, 7'b0}};
  endfunction

  beat_t w_data_q;
  logic [BusBytes-1:0] w_strobe_q;

  for (genvar place = 0; place < BusBytes / PieceBytes; place++) begin : g_place
    always_ff @(posedge clk_i) begin
      if (!rst_ni) begin
        w_data_q[PieceBits*place+:PieceBits] <= '0;
        w_strobe_q[PieceBytes*place+:PieceBytes] <= '0;
      end else if (moving_q.valid && advance && 32'(moving_q.offset) >> LogPiece == place) begin
        w_data_q[PieceBits*place+:PieceBits] <= piece_of(out_planes_i);
        w_strobe_q[PieceBytes*place+:PieceBytes] <= '1;
      end else if (w_valid_q && axi_i.w_ready) begin
        w_strobe_q[PieceBytes*place+:PieceBytes] <= '0;
      end
    end
  end

  vta_semaphore #(
      .LogLimit(LogOutstandingBursts)
  ) u_unanswered (
      .clk_i,
      .rst_ni,
      .add_i (grant),
      .take_i(axi_i.b_valid),
      .any_o (in_flight),
      .room_o(slot_free)
  );

  assign response_o = '{grant: grant, in_flight: in_flight};
  assign axi_o = '{aw_valid: aw_valid_q, aw: aw_q, w_valid: w_valid_q, w: '{w_last_q, w_strobe_q, w_data_q}};

  logic unused_fields;
  assign unused_fields = ^request_i;

`ifndef SYNTHESIS
  AddressWaits_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && aw_valid_q && !axi_i.aw_ready) -> aw_valid_q && aw_q == $past(aw_q));
  BeatWaits_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && !advance) -> w_valid_q && axi_o.w == $past(axi_o.w));
  NothingSentWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      !in_flight -> !aw_valid_q && !w_valid_q);
`endif
endmodule
