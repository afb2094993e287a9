// What SET leaves in the compute module: the clamp's bounds and the array's mode. Each launch starts afresh.
module vta_settings
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,

    input logic launch_i,
    input logic valid_i,
    input set_t set_i,

    output sum_t             low_o,
    output sum_t             high_o,
    output array_flags_t     flags_o,
    output array_constants_t constants_o
);
  sum_t low_d, low_q, high_q;
  array_flags_t flags_d, flags_q;
  array_constants_t constants_d, constants_q;

  // The clamp takes its upper bound last, so a lower bound above it is as good as equal to it.
  assign low_d = sum_t'(set_i.value0) < sum_t'(set_i.value1) ? set_i.value0 : set_i.value1;

  // The decoder has refused the flags that this config lacks. Synthesis cannot know that.
  always_comb begin
    flags_d = array_flags_t'(set_i.value0);
    flags_d.window &= HasSlidingWindow;
    flags_d.maximum &= HasMaxMode;
    flags_d.requantize &= HasFusedRequantize;
    flags_d.one_sample &= HasGatherWeights;
    flags_d.residual &= HasResidual && flags_d.requantize;
    constants_d = set_i.value1;
    if (!flags_d.residual) constants_d.residual_factor = '0;
  end

  always_ff @(posedge clk_i) begin
    if (launch_i) begin
      {low_q, high_q} <= {-32'sd128, 32'sd127};
      flags_q <= '0;
    end else if (valid_i) begin
      if (HasRescaling && set_i.setting == SetClamp) {low_q, high_q} <= {low_d, set_i.value1};
      if (set_i.setting == SetMode) {flags_q, constants_q} <= {flags_d, constants_d};
    end
  end

  assign {low_o, high_o, flags_o, constants_o} = {low_q, high_q, flags_q, constants_q};

  logic unused_fields;
  assign unused_fields = ^set_i;
endmodule
