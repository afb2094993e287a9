// Block RAM with one write port and one registered read port, which holds its value between reads.
// A row that is read and written in one cycle reads as undefined.
module vta_ram #(
    parameter int Width = 8,
    parameter int LogDepth = 1
) (
    input  logic                clk_i,
    input  logic                write_i,
    input  logic [LogDepth-1:0] write_row_i,
    input  logic [   Width-1:0] write_data_i,
    input  logic                read_i,
    input  logic [LogDepth-1:0] read_row_i,
    output logic [   Width-1:0] read_data_o
);
  // Vivado may refuse a variable of over 1,000,000 bits. A slice fills 16 block RAMs, parity bits included.
  localparam int SliceBits = LogDepth <= 16 ? 9 << 16 - LogDepth : 1;

  for (genvar low = 0; low < Width; low += SliceBits) begin : g_slice
    localparam int Bits = Width - low < SliceBits ? Width - low : SliceBits;

    (* no_rw_check *) logic [Bits-1:0] rows_q[1<<LogDepth];

    always_ff @(posedge clk_i) begin
      if (read_i) read_data_o[low+:Bits] <= rows_q[read_row_i];
      if (write_i) rows_q[write_row_i] <= write_data_i[low+:Bits];
    end
  end
endmodule
