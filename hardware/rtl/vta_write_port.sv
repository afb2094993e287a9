// The AXI write channels. Sends each burst's bytes from the OUT buffer at one piece a cycle, with no gap
// between bursts. A burst is in flight until its response.
module vta_write_port
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic [63:LogPageBytes] base_page_i,
    input  logic                   halt_i,
    output logic                   error_o,

    input  logic     request_i,
    output logic     grant_o,
    input  address_t address_i,
    input  burst_t   burst_i,
    output logic     in_flight_o,

    output logic         out_read_o,
    output acc_row_t     out_row_o,
    input  out_planes_t  out_planes_i,

    output logic                        aw_valid_o,
    input  logic                        aw_ready_i,
    output axi_request_t                aw_o,
    output logic                        w_valid_o,
    input  logic                        w_ready_i,
    output beat_t                       w_data_o,
    output logic         [BusBytes-1:0] w_strobe_o,
    output logic                        w_last_o,
    input  logic                        b_valid_i,
    input  logic                        b_error_i
);
  localparam int LogPieceBytes = int'(OutGeometry.log_piece_bytes);
  localparam int PieceBytes = 1 << LogPieceBytes;
  localparam int PieceBits = 8 * PieceBytes;

  // Stage 1 reads the element, stage 2 moves a piece of it into the beat. Both wait while a beat is refused.
  logic reading_q, moving_q, last_q;
  position_t position_q, stop_q;
  beat_offset_t skew_q, offset_q;
  logic [LogOutBytes-1:0] element_offset_q;
  memory_e burst_memory_q, element_memory_q;

  logic advance, last_piece, slot_free;

  assign advance = !w_valid_o || w_ready_i;
  assign last_piece = position_q + position_t'(PieceBytes) == stop_q;
  assign grant_o = request_i && !halt_i && slot_free && (!aw_valid_o || aw_ready_i) &&
      (!reading_q || (advance && last_piece));

  assign out_read_o = reading_q && advance;
  assign out_row_o = position_q[LogOutBytes+:LogAccDepth];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      aw_valid_o <= 1'b0;
      reading_q  <= 1'b0;
      moving_q   <= 1'b0;
      w_valid_o  <= 1'b0;
    end else begin
      aw_valid_o <= grant_o || (aw_valid_o && !aw_ready_i);
      reading_q  <= grant_o || (reading_q && !(advance && last_piece));
      if (advance) begin
        moving_q  <= reading_q;
        w_valid_o <= moving_q && (last_q || offset_q == beat_offset_t'(BusBytes - PieceBytes));
      end
    end

    if (grant_o) begin
      aw_o <= axi_request(base_page_i, address_i, burst_i.beats);
      position_q <= burst_i.data;
      stop_q <= burst_i.stop;
      skew_q <= burst_i.skew;
      burst_memory_q <= burst_i.memory;
    end else if (out_read_o) begin
      position_q <= position_q + position_t'(PieceBytes);
    end

    if (out_read_o) begin
      element_offset_q <= position_q[LogOutBytes-1:0];
      offset_q <= beat_offset_t'(position_q) + skew_q;
      last_q <= last_piece;
      element_memory_q <= burst_memory_q;
    end
    if (moving_q && advance) w_last_o <= last_q;
  end

  logic [$bits(out_element_t)/PieceBits-1:0][PieceBits-1:0] element;
  logic [PieceBits-1:0] piece;

  always_comb begin
    element = HasWideStore && element_memory_q == MemOutHigh ? out_planes_i.high : out_planes_i.low;
    piece   = element[32'(element_offset_q)>>LogPieceBytes];
    if (HasWideStore && element_memory_q == MemOutLow) piece ^= {PieceBytes{8'h80}};
  end

  for (genvar place = 0; place < BusBytes / PieceBytes; place++) begin : g_place
    always_ff @(posedge clk_i) begin
      if (!rst_ni) begin
        w_data_o[PieceBits*place+:PieceBits] <= '0;
        w_strobe_o[PieceBytes*place+:PieceBytes] <= '0;
      end else if (moving_q && advance && 32'(offset_q) >> LogPieceBytes == place) begin
        w_data_o[PieceBits*place+:PieceBits] <= piece;
        w_strobe_o[PieceBytes*place+:PieceBytes] <= '1;
      end else if (w_valid_o && w_ready_i) begin
        w_strobe_o[PieceBytes*place+:PieceBytes] <= '0;
      end
    end
  end

  vta_semaphore #(
      .Limit(MaxOutstandingBursts)
  ) u_unanswered (
      .clk_i,
      .rst_ni,
      .add_i (grant_o),
      .take_i(b_valid_i),
      .any_o (in_flight_o),
      .room_o(slot_free)
  );

  assign error_o = b_valid_i && b_error_i;

  logic unused_fields;
  assign unused_fields = ^burst_i;
endmodule
