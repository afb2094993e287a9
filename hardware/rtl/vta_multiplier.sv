// A lane's three DSP blocks, three cycles deep. The product is
//
//   value * factor + left * right * (cross ? 2^16 : 1)
//
// so the third block serves as the cross term of a 32 x 32 product, or adds a residual.
module vta_multiplier
  import vta_pkg::*;
(
    input  logic               clk_i,
    input  logic               enable_i,
    input  logic        [31:0] value_i,   // signed
    input  logic signed [16:0] factor_i,
    input  logic signed [17:0] left_i,
    input  logic        [15:0] right_i,
    input  logic               cross_i,   // then only the product's low 32 bits are right
    output logic        [48:0] product_o
);
  logic signed [15:0] high_value_q;
  logic signed [16:0] factor_q;
  logic signed [32:0] low_q, high_q, upper_q;
  logic signed [33:0] third_q;
  logic [34:0] third, lower_q;
  logic [15:0] lowest_q;

  assign third = cross_i || !HasResidual ? 35'({16'(third_q), 16'b0}) : 35'(third_q);

  // Each sum follows a registered product, so that it can use the adder of that product's block.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      low_q <= $signed({1'b0, value_i[15:0]}) * factor_i;
      third_q <= left_i * $signed({1'b0, right_i});
      high_value_q <= value_i[31:16];
      factor_q <= factor_i;

      lower_q <= 35'(low_q) + $signed(third);
      high_q <= high_value_q * factor_q;

      upper_q <= high_q + 33'($signed(lower_q[34:16]));
      lowest_q <= lower_q[15:0];
    end
  end

  assign product_o = {upper_q, lowest_q};
endmodule
