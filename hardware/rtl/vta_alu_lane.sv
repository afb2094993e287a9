// One 32-bit lane of the ALU. hardware/isa/alu.h names the operands, and gives the stage in which each operation
// ends. All steps in the pipeline belong to one instruction. MUL and REQUANT share three 16 x 16 multipliers.
// INTERPOLATE finds its segment in one stage, and then goes REQUANT's way with the slope as its multiplier.
module vta_alu_lane
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,

    input alu_op_e                    operation_i,
    input logic    [MaxAluStages-1:0] stage_i,
    input sum_t                       dst_i,
    input sum_t                       a_i,          // acc[src], or the immediate that replaces it
    input sum_t                       b_i,          // acc[src + 1]
    input logic signed [15:0]         imm_i,
    input sum_t                       low_i,
    input sum_t                       high_i,       // not below low_i

    input logic        table_write_i,
    input table_row_t  table_row_i,
    input logic [31:0] table_data_i,

    output sum_t result_o
);
  typedef logic signed [47:0] wide_t;

  // A left shift by n is a right shift by 32 - n, from one word further up.
  function automatic sum_t shift_right(sum_t value, sum_t amount);
    logic [63:0] funnel;
    funnel = amount < 0 ? {value, 32'b0} : 64'(value);
    if (amount > 31) return value >>> 31;
    if (amount < -31) return '0;
    return sum_t'(funnel >> amount[4:0]);
  endfunction

  // Carry-save. Given plain sums, synthesis would chain the three DSPs' own adders within one cycle.
  function automatic logic [31:0] add3(logic [31:0] a, logic [31:0] b, logic [31:0] c);
    return (a ^ b ^ c) + ((a & b | a & c | b & c) << 1);
  endfunction

  logic requantizing, interpolating, rescaling;
  logic [MaxAluStages-1:0] stage;

  assign requantizing = HasRequantize && operation_i == AluRequant;
  assign interpolating = HasInterpolate && operation_i == AluInterpolate;
  assign rescaling = requantizing || interpolating;
  assign stage = interpolating ? stage_i >> 1 : stage_i;

  logic [7:0] entry;
  segment_t segment;
  logic [31:0] segment_offset;

  vta_table u_table (
      .clk_i,
      .write_i        (HasTable && table_write_i),
      .write_row_i    (table_row_i),
      .write_data_i   (table_data_i),
      .valid_i        (stage_i[0]),
      .interpolating_i(interpolating),
      .argument_i     (dst_i),
      .entry_o        (entry),
      .segment_o      (segment),
      .offset_o       (segment_offset)
  );

  // A segment's value joins the product four stages after its slope was read.
  logic [3:0][15:0] segment_values_q;
  logic signed [15:0] addend;

  always_ff @(posedge clk_i) segment_values_q <= {segment_values_q[2:0], segment.value};

  assign addend = interpolating ? segment_values_q[3] : imm_i;

  // What is multiplied or shifted, and by what. They are unsigned, because Yosys takes a part of a signed
  // vector to be signed too. Only a slope makes the factor's low half negative.
  logic [31:0] value_d, value_q, factor_d, factor_q;
  logic negative_d, negative_q;

  always_comb begin
    if (interpolating) {value_d, factor_d} = {segment_offset, imm_i, segment.slope};
    else if (requantizing) {value_d, factor_d} = {dst_i + a_i, b_i};
    else {value_d, factor_d} = {dst_i, a_i};
    negative_d = interpolating && segment.slope[15];
  end

  always_ff @(posedge clk_i) begin
    if (stage[0]) {value_q, factor_q, negative_q} <= {value_d, factor_d, negative_d};
  end

  logic [32:0] low_by_low_q;
  logic [31:0] high_by_low_q;
  logic [15:0] low_by_high_q;
  logic [RequantShiftBits-1:0] early_shift_q, shift_q;
  wide_t product_q, quotient_q, rounded_q;
  logic round_up_q;

  always_ff @(posedge clk_i) begin
    if (stage != '0) begin
      if (rescaling) begin
        if (stage[5]) begin
          if (rounded_q > wide_t'(high_i)) result_o <= high_i;
          else if (rounded_q < wide_t'(low_i)) result_o <= low_i;
          else result_o <= sum_t'(rounded_q);
        end

        if (stage[4]) rounded_q <= quotient_q + wide_t'(addend) + wide_t'(round_up_q);

        if (stage[3]) begin : divide
          logic signed [48:0] halves;
          logic past_half;
          halves = $signed({product_q, 1'b0}) >>> shift_q;
          past_half = ({product_q, 1'b0} & ~({49{1'b1}} << shift_q)) != '0;
          quotient_q <= halves[48:1];
          round_up_q <= halves[0] && (past_half || halves[1]);
        end
      end

      if (stage[2]) begin : add_products
        wide_t product;
        product[15:0] = low_by_low_q[15:0];
        product[47:16] = add3(high_by_low_q, {{16{HasInterpolate && low_by_low_q[32]}}, low_by_low_q[31:16]},
                              rescaling ? '0 : 32'(low_by_high_q));
        if (operation_i == AluMul) result_o <= sum_t'(product);
        product_q <= product;
        shift_q   <= early_shift_q;
      end

      if (stage[1]) begin
        if (operation_i == AluShr) result_o <= shift_right(value_q, factor_q);
        if (HasLookup && operation_i == AluLookup) result_o <= sum_t'(operand_t'(entry));
        low_by_low_q  <= $signed({1'b0, value_q[15:0]}) * $signed({negative_q, factor_q[15:0]});
        high_by_low_q <= $signed(value_q[31:16]) * $signed({negative_q, factor_q[15:0]});
        low_by_high_q <= value_q[15:0] * factor_q[31:16];
        early_shift_q <= factor_q[RequantMultiplierBits+:RequantShiftBits];
      end

      if (stage[0]) begin
        if (operation_i == AluAdd) result_o <= dst_i + a_i;
        if (operation_i == AluMin || operation_i == AluMax) begin
          result_o <= (dst_i < a_i) == (operation_i == AluMin) ? dst_i : a_i;
        end
      end
    end
  end
endmodule
