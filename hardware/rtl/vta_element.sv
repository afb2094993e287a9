// Makes an element out of pieces: picks it from a wider beat, or gathers it from narrower ones. It is ready to
// be written in the cycle after its last piece. A piece of padding fills all of it with its own beat.
module vta_element
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter int LogBytes = 2,
    parameter int LogDepth = 1
) (
    input  logic                     clk_i,
    input  logic                     valid_i,
    input  piece_t                   piece_i,
    output logic                     write_o,
    output logic [     LogDepth-1:0] row_o,
    output logic [(8<<LogBytes)-1:0] element_o
);
  // A part is what one piece brings of one element.
  localparam int LogPartBytes = min(LogBytes, LogBusBytes);
  localparam int PartBits = 8 << LogPartBytes;
  localparam int Parts = 1 << LogBytes - LogPartBytes;

  position_t place;
  assign place = piece_i.position >> LogPartBytes & position_t'(Parts - 1);

  always_ff @(posedge clk_i) begin
    write_o <= valid_i && (piece_i.padding || place == position_t'(Parts - 1));
    if (valid_i) begin
      row_o <= LogDepth'(piece_i.position >> LogBytes);
      for (int part = 0; part < Parts; part++) begin
        if (piece_i.padding || place == position_t'(part)) begin
          element_o[PartBits*part+:PartBits] <= PartBits'(part_of(piece_i.beat, piece_i.offset, LogPartBytes));
        end
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^piece_i;
endmodule
