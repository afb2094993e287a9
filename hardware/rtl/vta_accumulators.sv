// The ACC buffer, and OUT: a copy of its low byte planes, which lets STORE read without disturbing compute.
// LOAD, the array and the ALU write it, never in the same cycle.
module vta_accumulators
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,

    input logic   piece_valid_i,
    input piece_t piece_i,

    input acc_access_t  gemm_write_i,
    input acc_element_t gemm_i,
    input acc_access_t  alu_write_i,
    input acc_element_t alu_i,

    input  acc_access_t  read_i,
    output acc_element_t element_o,

    input  acc_access_t out_read_i,
    output out_planes_t out_o
);
  acc_element_t words;
  out_element_t bytes;
  acc_access_t words_write, bytes_write;

  vta_element #(
      .LogBytes(LogAccBytes),
      .LogDepth(LogAccDepth)
  ) u_words (
      .clk_i,
      .valid_i  (piece_valid_i && piece_i.memory == MemAcc),
      .piece_i,
      .write_o  (words_write.valid),
      .row_o    (words_write.row),
      .element_o(words)
  );

  vta_element #(
      .LogBytes(LogOutBytes),
      .LogDepth(LogAccDepth)
  ) u_bytes (
      .clk_i,
      .valid_i  (piece_valid_i && piece_i.memory == MemAcc8bit),
      .piece_i,
      .write_o  (bytes_write.valid),
      .row_o    (bytes_write.row),
      .element_o(bytes)
  );

  acc_access_t  write;
  acc_element_t element;

  always_comb begin
    if (alu_write_i.valid) begin
      write   = alu_write_i;
      element = alu_i;
    end else if (words_write.valid) begin
      write   = words_write;
      element = words;
    end else if (bytes_write.valid) begin
      write = bytes_write;
      for (int lane = 0; lane < Lanes; lane++) element[lane] = 32'($signed(bytes[lane]));
    end else begin
      write   = gemm_write_i;
      element = gemm_i;
    end
  end

  vta_ram #(
      .Width   ($bits(acc_element_t)),
      .LogDepth(LogAccDepth)
  ) u_acc (
      .clk_i,
      .write_i     (write.valid),
      .write_row_i (write.row),
      .write_data_i(element),
      .read_i      (read_i.valid),
      .read_row_i  (read_i.row),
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
          .write_i     (write.valid),
          .write_row_i (write.row),
          .write_data_i(copy),
          .read_i      (out_read_i.valid),
          .read_row_i  (out_read_i.row),
          .read_data_o (planes[plane])
      );
    end else begin : g_absent
      assign planes[plane] = '0;
    end
  end
endmodule
