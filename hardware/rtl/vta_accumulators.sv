// The ACC buffer, and OUT: a copy of its low byte planes, which lets STORE read without disturbing compute.
// LOAD, the array and the ALU write it, never in the same cycle.
module vta_accumulators
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,

    input logic   piece_valid_i,
    input piece_t piece_i,
    input beat_t  beat_i,

    input logic         gemm_write_i,
    input acc_row_t     gemm_row_i,
    input acc_element_t gemm_i,
    input logic         alu_write_i,
    input acc_row_t     alu_row_i,
    input acc_element_t alu_i,

    input  logic         read_i,
    input  acc_row_t     read_row_i,
    output acc_element_t element_o,

    input  logic         out_read_i,
    input  acc_row_t     out_row_i,
    output out_planes_t  out_o
);
  acc_element_t words;
  out_element_t bytes;
  logic words_loaded, bytes_loaded;

  vta_element #(
      .LogBytes(LogAccBytes)
  ) u_words (
      .clk_i,
      .valid_i   (piece_valid_i && piece_i.memory == MemAcc),
      .piece_i,
      .beat_i,
      .complete_o(words_loaded),
      .element_o (words)
  );

  vta_element #(
      .LogBytes(LogOutBytes)
  ) u_bytes (
      .clk_i,
      .valid_i   (piece_valid_i && piece_i.memory == MemAcc8bit),
      .piece_i,
      .beat_i,
      .complete_o(bytes_loaded),
      .element_o (bytes)
  );

  logic write;
  acc_row_t row;
  acc_element_t element;

  assign write = gemm_write_i || alu_write_i || words_loaded || bytes_loaded;

  always_comb begin
    if (gemm_write_i) row = gemm_row_i;
    else if (alu_write_i) row = alu_row_i;
    else if (words_loaded) row = piece_i.position[LogAccBytes+:LogAccDepth];
    else row = piece_i.position[LogOutBytes+:LogAccDepth];

    if (gemm_write_i) element = gemm_i;
    else if (alu_write_i) element = alu_i;
    else if (piece_i.padding) element = '0;
    else if (bytes_loaded) for (int lane = 0; lane < Lanes; lane++) element[lane] = 32'($signed(bytes[lane]));
    else element = words;
  end

  vta_ram #(
      .Width   ($bits(acc_element_t)),
      .LogDepth(LogAccDepth)
  ) u_acc (
      .clk_i,
      .write_i     (write),
      .write_row_i (row),
      .write_data_i(element),
      .read_i,
      .read_row_i,
      .read_data_o (element_o)
  );

  out_element_t planes[2];

  assign out_o = '{high: planes[1], low: planes[0]};

  for (genvar plane = 0; plane < 2; plane++) begin : g_plane
    if (plane == 0 || HasWideStore) begin : g_copy
      out_element_t copy;

      for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
        assign copy[lane] = element[lane][8*plane+:8];
      end

      vta_ram #(
          .Width   ($bits(out_element_t)),
          .LogDepth(LogAccDepth)
      ) u_out (
          .clk_i,
          .write_i     (write),
          .write_row_i (row),
          .write_data_i(copy),
          .read_i      (out_read_i),
          .read_row_i  (out_row_i),
          .read_data_o (planes[plane])
      );
    end else begin : g_absent
      assign planes[plane] = '0;
    end
  end
endmodule
