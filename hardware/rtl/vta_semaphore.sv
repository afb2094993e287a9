// A counting semaphore, from none up to Limit. Tokens carry no data, so this is also their queue.
module vta_semaphore #(
    parameter int Limit = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic add_i,
    input  logic take_i,
    output logic any_o,
    output logic room_o
);
  typedef logic [$clog2(Limit):0] count_t;

  count_t count_q;

  assign any_o  = count_q != '0;
  assign room_o = count_q != count_t'(Limit);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) count_q <= '0;
    else if (add_i != take_i) count_q <= add_i ? count_q + 1'b1 : count_q - 1'b1;
  end

`ifndef SYNTHESIS
  NoOverflow_A: assert property (@(posedge clk_i) disable iff (!rst_ni) add_i |-> room_o);
  NoUnderflow_A: assert property (@(posedge clk_i) disable iff (!rst_ni) take_i |-> any_o);
`endif
endmodule
