// Takes the granted bursts in order, and cuts their padding and their beats into pieces, one a cycle.
// Readers never refuse a piece.
module vta_pieces
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic    valid_i,
    output logic    take_o,
    input  reader_e reader_i,
    input  burst_t  burst_i,
    output logic    done_o,  // a burst's last piece is being cut

    input  logic  r_valid_i,
    output logic  r_ready_o,
    input  beat_t r_data_i,
    input  logic  r_error_i,

    // These describe the piece that was cut in the cycle before.
    output logic   [Readers-1:0] piece_valid_o,
    output piece_t               piece_o,
    output logic                 last_o,
    output beats_t               beats_o,  // of its burst
    output logic                 error_o
);
  typedef logic [LogBusBytes:0] piece_bytes_t;

  typedef enum logic [1:0] {
    Idle,
    PadBefore,
    Copy,
    PadAfter
  } state_e;

  // What is left of the burst.
  typedef struct packed {
    state_e       state;
    reader_e      reader;
    memory_e      memory;
    position_t    element_bytes;
    beat_offset_t piece_mask;
    logic [16:0]  padding_left;
    logic [3:0]   pad_after;
    beats_t       beats;
    beats_t       beats_left;
    beat_offset_t offset;
    beat_offset_t last_byte;
  } rest_t;

  function automatic rest_t enter(reader_e reader, burst_t burst);
    rest_t rest;
    logic  unused_fields;
    unused_fields = ^burst;
    rest = '{
        state: burst.placement.pad_before != '0 ? PadBefore : Copy,
        reader: reader,
        memory: burst.placement.memory,
        element_bytes: '0,
        piece_mask: '0,
        padding_left: burst.placement.pad_before,
        pad_after: burst.placement.pad_after,
        beats: burst.beats,
        beats_left: burst.beats,
        offset: burst.first_byte,
        last_byte: burst.last_byte
    };
    for (int each = 0; each < Memories; each++) begin
      if ((LoadMemories[each] || ComputeMemories[each]) && rest.memory == memory_e'(each)) begin
        if (each < 32'(MemEscape)) rest.element_bytes = position_t'(1) << LogElementBytes[each];
        rest.piece_mask = ~('1 << LogPieceBytes[each]);
      end
    end
    if (reader == ReaderFetch) rest.piece_mask = ~('1 << LogInsnBytes);
    return rest;
  endfunction

  rest_t rest_d, rest_q;
  beat_t beat_q;
  logic beat_valid_q, beat_error_q;
  logic padding, copying, ends_padding, ends_data;
  beat_offset_t piece_end;
  piece_bytes_t bytes;

  function automatic piece_bytes_t bytes_up_to(beat_offset_t last);
    return piece_bytes_t'(beat_offset_t'(last - rest_q.offset)) + 1'b1;
  endfunction

  assign padding = rest_q.state == PadBefore || rest_q.state == PadAfter;
  assign copying = rest_q.state == Copy && beat_valid_q;
  assign piece_end = rest_q.offset | rest_q.piece_mask;
  assign ends_padding = padding && rest_q.padding_left == 17'd1;
  assign ends_data = rest_q.beats_left == beats_t'(1) && piece_end == (rest_q.last_byte | rest_q.piece_mask);
  assign bytes = ends_data ? bytes_up_to(rest_q.last_byte) : bytes_up_to(piece_end);

  assign done_o = (ends_padding && (rest_q.state == PadAfter || rest_q.beats == '0)) ||
      (copying && ends_data && rest_q.pad_after == '0);
  assign take_o = valid_i && (rest_q.state == Idle || done_o);
  assign r_ready_o = !beat_valid_q || (copying && (ends_data || &piece_end));

  always_comb begin
    rest_d = rest_q;
    if (rest_q.state == Idle || done_o) begin
      rest_d = enter(reader_i, burst_i);
      if (!valid_i) rest_d.state = Idle;
    end else if (padding) begin
      rest_d.padding_left = rest_q.padding_left - 1'b1;
      if (ends_padding) rest_d.state = Copy;
    end else if (copying) begin
      rest_d.offset = piece_end + 1'b1;
      rest_d.beats_left = rest_q.beats_left - beats_t'(&piece_end);
      rest_d.padding_left = 17'(rest_q.pad_after);
      if (ends_data) rest_d.state = PadAfter;
    end
  end

  // Other readers' bursts may come between those of one row, so each reader has its own position.
  position_t positions_q[Readers], position, next_position;

  assign position = positions_q[rest_q.reader];
  assign next_position = position + (padding ? rest_q.element_bytes : position_t'(bytes));

  for (genvar reader = 0; reader < Readers; reader++) begin : g_position
    always_ff @(posedge clk_i) begin
      if (take_o && reader_i == reader && burst_i.starts_row) positions_q[reader] <= burst_i.placement.position;
      else if ((padding || copying) && rest_q.reader == reader) positions_q[reader] <= next_position;
    end
  end

  always_ff @(posedge clk_i) begin
    rest_q <= rest_d;
    if (r_ready_o) {beat_valid_q, beat_error_q, beat_q} <= {r_valid_i, r_error_i, r_data_i};

    piece_valid_o <= Readers'(padding || copying) << rest_q.reader;
    last_o <= done_o;
    beats_o <= rest_q.beats;
    error_o <= copying && beat_error_q;
    if (padding || copying) begin
      piece_o <= '{rest_q.memory, padding, position, rest_q.offset, padding ? '0 : bytes, padding ? '0 : beat_q};
    end

    if (!rst_ni) {rest_q.state, beat_valid_q, piece_valid_o, last_o, error_o} <= '0;
  end

`ifndef SYNTHESIS
  BeatsWereAskedFor_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      beat_valid_q -> valid_i || rest_q.state != Idle);
`endif
endmodule
