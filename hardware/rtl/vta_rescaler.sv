// The end of a lane's pipeline, a cycle for each: shift a product right, round it and add an offset, clamp it.
module vta_rescaler
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic enable_i,

    input  logic [                48:0] product_i,
    input  logic [RequantShiftBits-1:0] shift_i,
    output sum_t                        quotient_o,  // rounded down, and wrapped

    input  logic signed [15:0] offset_i,  // due with quotient_o
    input  sum_t               low_i,
    input  sum_t               high_i,
    output sum_t               clamped_o
);
  // A quotient of over 33 bits keeps its sign, and stays beyond any bound whatever the offset.
  typedef struct packed {
    logic [34:0] floor;
    logic        round_up;
  } quotient_t;

  function automatic quotient_t divide(logic [48:0] dividend, logic [RequantShiftBits-1:0] shift);
    logic [49:0] halves;
    logic negative, inexact, overflows;
    negative = dividend[48];
    halves   = {dividend, 1'b0};
    inexact  = 1'b0;
    for (int place = RequantShiftBits - 1; place >= 0; place--) begin
      if (shift[place]) begin
        inexact |= (halves & ~({50{1'b1}} << (1 << place))) != '0;
        halves = $signed(halves) >>> (1 << place);
      end
    end
    overflows = halves[49:34] != {16{negative}};
    return '{floor: {negative, negative ^ overflows, halves[33:1]}, round_up: halves[0] && (inexact || halves[1])};
  endfunction

  // One carry chain: the bit below the sum carries the rounding in.
  function automatic logic [35:0] round(quotient_t quotient, logic signed [15:0] offset);
    return 36'({36'($signed(quotient.floor)), 1'b1} + {36'(offset), quotient.round_up} >> 1);
  endfunction

  function automatic sum_t clamp(logic signed [35:0] value, sum_t low, sum_t high);
    if (value > 36'(high)) return high;
    return value < 36'(low) ? low : sum_t'(value);
  endfunction

  quotient_t quotient_q;
  logic [35:0] rounded_q;
  sum_t clamped_q;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      quotient_q <= divide(product_i, shift_i);
      rounded_q  <= round(quotient_q, offset_i);
      clamped_q  <= clamp(rounded_q, low_i, high_i);
    end
  end

  assign quotient_o = quotient_q.floor[31:0];
  assign clamped_o  = clamped_q;
endmodule
