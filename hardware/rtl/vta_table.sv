// One lane's copy of TABLE. It takes an argument in one cycle, and in the next gives what LOOKUP or
// INTERPOLATE needs of it. The table is never written while a step is under way, so one port serves for both,
// and that is the densest form of distributed RAM.
module vta_table
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,

    input logic        write_i,
    input table_row_t  write_row_i,
    input logic [31:0] write_data_i,

    input logic        valid_i,
    input logic        interpolating_i,
    input logic [31:0] argument_i,

    output logic [ 7:0] entry_o,
    output segment_t    segment_o,
    output logic [31:0] offset_o    // of the argument from the segment's start; signed
);
  localparam int UpperBits = 32 - SegmentBits;

  table_row_t row_d, row_q;
  logic [31:0] argument_q;

  // The first and the last segment reach to the ends of the range.
  always_comb begin
    if (!interpolating_i) row_d = table_row_t'(argument_i[7:2]);
    else if (argument_i[31]) row_d = '0;
    else if (argument_i[30:SegmentBits+LogTableDepth] != '0) row_d = '1;
    else row_d = argument_i[SegmentBits+:LogTableDepth];
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      row_q <= row_d;
      argument_q <= argument_i;
    end
  end

  (* ram_style = "distributed" *) logic [31:0] elements_q[1<<LogTableDepth];
  table_row_t row;
  logic [3:0][7:0] element;

  assign row = write_i ? write_row_i : row_q;
  assign element = elements_q[row];

  always_ff @(posedge clk_i) begin
    if (write_i) elements_q[row] <= write_data_i;
  end

  assign entry_o   = element[argument_q[1:0]];
  assign segment_o = element;
  assign offset_o  = {argument_q[31:SegmentBits] - UpperBits'(row_q), argument_q[SegmentBits-1:0]};
endmodule
