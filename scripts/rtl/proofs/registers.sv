// The registers, under a master that does anything at all, while the counters go on counting.
module registers
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic              clk_i,
    input logic              rst_ni,
    input axi_lite_request_t axi_i,
    input progress_t         progress_i,
    input status_t           modules_i   [Units],
    input count_t            live_count_i
);
  axi_lite_response_t axi;
  count_t count_q;
  logic counter_read;

  always_ff @(posedge clk_i) if (counter_read) count_q <= live_count_i;

  vta_registers u_registers (
      .clk_i,
      .rst_ni,
      .axi_i,
      .axi_o         (axi),
      .launch_o      (),
      .cache_o       (),
      .protection_o  (),
      .start_o       (),
      .reset_o       (),
      .interrupt_o   (),
      .progress_i,
      .modules_i,
      .counter_read_o(counter_read),
      .counter_o     (),
      .count_i       (count_q)
  );

  ResponseFollowsWrite_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && !axi.b_valid) -> axi.b_valid == $past(axi.write_ready));
  DataFollowsAddress_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && !axi.r_valid) -> axi.r_valid == $past(axi_i.ar_valid && axi.ar_ready));

  BothWait_C: cover property (@(posedge clk_i) rst_ni && axi.b_valid && axi.r_valid);
endmodule
