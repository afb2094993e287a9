// SCALE, in distributed RAM, so that a read answers in the same cycle. It keeps only the bits that count.
module vta_scales
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input  logic           clk_i,
    input  logic           write_i,
    input  piece_t         piece_i,
    input  scale_row_t     read_row_i,
    output scale_element_t element_o
);
  logic write;
  scale_row_t write_row;
  logic [BlockOut-1:0][31:0] biases, words;

  vta_element #(
      .LogBytes(LogScaleBytes),
      .LogDepth(LogScaleDepth)
  ) u_element (
      .clk_i,
      .valid_i  (write_i),
      .piece_i,
      .write_o  (write),
      .row_o    (write_row),
      .element_o({words, biases})
  );

  for (genvar lane = 0; lane < BlockOut; lane++) begin : g_lane
    (* ram_style = "distributed" *) logic [$bits(scale_t)-1:0] scales_q[1<<LogScaleDepth];

    always_ff @(posedge clk_i) begin
      if (write) scales_q[write_row] <= {scale_word_t'(words[lane]), biases[lane]};
    end

    assign element_o[lane] = scales_q[read_row_i];
  end
endmodule
