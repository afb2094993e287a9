// A counting semaphore, from none up to 2^LogLimit. Tokens carry no data, so this is also their queue.
// Both outputs come straight from registers.
module vta_semaphore #(
    parameter int LogLimit = 0
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic add_i,
    input  logic take_i,
    output logic any_o,
    output logic room_o
);
  typedef logic [LogLimit:0] count_t;

  count_t count_d, count_q;
  logic any_d, any_q;

  assign count_d = count_q + (take_i ? '1 : count_t'(1));
  assign any_d   = add_i || count_q != count_t'(1);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {count_q, any_q} <= '0;
    else if (add_i != take_i) {count_q, any_q} <= {count_d, any_d};
  end

  assign any_o  = any_q;
  assign room_o = !count_q[LogLimit];

`ifndef SYNTHESIS
  NoOverflow_A: assert property (@(posedge clk_i) disable iff (!rst_ni) add_i -> room_o);
  NoUnderflow_A: assert property (@(posedge clk_i) disable iff (!rst_ni) take_i -> any_o);
  FlagsFollowCount_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      any_o == (count_q != '0) && room_o == (count_q != count_t'(1) << LogLimit));
`endif
endmodule
