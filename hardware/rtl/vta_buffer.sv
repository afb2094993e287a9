// A buffer that the read port fills: UOP, WGT or INP. Neighbouring elements lie in different banks, so
// that all those in a piece are written at once. A read takes one cycle.
module vta_buffer
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter int LogBytes = 2,
    parameter int LogDepth = 1,
    parameter int LogBanks = 0,
    parameter bit Unpacks  = 1'b0  // takes WGT_4BIT too
) (
    input  logic                     clk_i,
    input  logic                     write_i,
    input  piece_t                   piece_i,
    input  beat_t                    beat_i,
    input  logic [              7:0] padding_i,
    input  logic                     read_i,
    input  logic [     LogDepth-1:0] read_row_i,
    output logic [(8<<LogBytes)-1:0] element_o
);
  localparam int Banks = 1 << LogBanks;
  typedef logic [(8<<LogBytes)-1:0] element_t;
  typedef logic [LogDepth-1:0] row_t;

  element_t banked[Banks];

  // A piece counts bytes of DRAM, where a packed element is half the size.
  logic is_packed;
  assign is_packed = Unpacks && piece_i.memory == MemWgt4bit;

  for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
    row_t first_row, place, row;
    piece_t   share;
    logic [31:0] bytes_before;
    logic     complete;
    element_t element;

    // This bank's share is the piece's element number `place`, if it has that many.
    always_comb begin
      first_row = is_packed ? piece_i.position[LogBytes-1+:LogDepth] : piece_i.position[LogBytes+:LogDepth];
      place = (row_t'(bank) - first_row) & row_t'(Banks - 1);
      row = first_row + place;
      bytes_before = is_packed ? 32'(place) << LogBytes - 1 : 32'(place) << LogBytes;
      share = piece_i;
      share.offset = piece_i.offset + beat_offset_t'(bytes_before);
    end

    vta_element #(
        .LogBytes(LogBytes),
        .Unpacks (Unpacks)
    ) u_element (
        .clk_i,
        .valid_i   (write_i && (place == '0 || bytes_before < 32'(piece_i.bytes))),
        .piece_i   (share),
        .beat_i,
        .complete_o(complete),
        .element_o (element)
    );

    vta_ram #(
        .Width   ($bits(element_t)),
        .LogDepth(LogDepth - LogBanks)
    ) u_ram (
        .clk_i,
        .write_i     (complete),
        .write_row_i ((LogDepth - LogBanks)'(row >> LogBanks)),
        .write_data_i(piece_i.padding ? {(1 << LogBytes) {padding_i}} : element),
        .read_i,
        .read_row_i  (read_row_i[LogDepth-1:LogBanks]),
        .read_data_o (banked[bank])
    );
  end

  if (LogBanks == 0) begin : g_one_bank
    assign element_o = banked[0];
  end else begin : g_select_bank
    logic [LogBanks-1:0] bank_q;

    always_ff @(posedge clk_i) begin
      if (read_i) bank_q <= read_row_i[LogBanks-1:0];
    end
    assign element_o = banked[bank_q];
  end
endmodule
