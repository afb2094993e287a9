// Makes an element out of pieces: picks it from a wider beat, or gathers it from narrower ones.
// The element is there in the cycle of its last piece. A piece of WGT_4BIT fills twice its own size.
module vta_element
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter int LogBytes = 2,
    parameter bit Unpacks  = 1'b0  // takes WGT_4BIT too
) (
    input  logic                     clk_i,
    input  logic                     valid_i,
    input  piece_t                   piece_i,
    input  beat_t                    beat_i,
    output logic                     complete_o,
    output logic [(8<<LogBytes)-1:0] element_o
);
  localparam int Bits = 8 << LogBytes;

  // The beat's bytes twice over, or else a byte for each of its nibbles.
  logic [2*BusBytes-1:0][7:0] bytes;
  logic is_packed;

  assign is_packed = Unpacks && piece_i.memory == MemWgt4bit;

  if (Unpacks) begin : g_unpack
    for (genvar each = 0; each < 2 * BusBytes; each++) begin : g_byte
      assign bytes[each] = is_packed ? {{4{beat_i[4*each+3]}}, beat_i[4*each+:4]} : beat_i[8*(each%BusBytes)+:8];
    end
  end else begin : g_repeat
    assign bytes = {2{beat_i}};
  end

  if (LogBytes > LogBusBytes) begin : g_gather
    localparam int Beats = 1 << LogBytes - LogBusBytes;
    typedef logic [LogBytes-LogBusBytes-1:0] place_t;

    beat_t [1:0] pair;
    beat_t [Beats-2:0] earlier_q;
    beat_t [Beats-1:0] element;
    place_t first_place, last_place;  // that this piece fills

    assign pair = bytes;
    assign element_o = element;
    assign complete_o = valid_i && (piece_i.padding || &last_place);

    always_comb begin
      first_place = is_packed ? piece_i.position[LogBytes-2:LogBusBytes-1] :
          piece_i.position[LogBytes-1:LogBusBytes];
      last_place = first_place | place_t'(is_packed);
      element = {pair[1], earlier_q};
      if (is_packed) element[Beats-2] = pair[0];
    end

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        for (int beat = 0; beat < Beats - 1; beat++) begin
          if (32'(first_place) == beat || 32'(last_place) == beat) earlier_q[beat] <= pair[beat%2];
        end
      end
    end
  end else begin : g_pick
    logic [2*(BusBytes>>LogBytes)-1:0][Bits-1:0] elements;
    logic [31:0] offset;

    assign elements = bytes;
    assign offset = 32'(piece_i.offset) << is_packed;
    assign element_o = elements[offset>>LogBytes];
    assign complete_o = valid_i;
  end

  logic unused_inputs;
  assign unused_inputs = ^{clk_i, piece_i};
endmodule
