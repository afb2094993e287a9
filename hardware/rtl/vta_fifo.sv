// A short queue in distributed RAM. What is pushed shows at the head in the next cycle.
// The caller knows that there is room.
module vta_fifo #(
    parameter int Width = 8,
    parameter int LogDepth = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             push_i,
    input  logic [Width-1:0] data_i,
    output logic             valid_o,
    input  logic             pop_i,
    output logic [Width-1:0] head_o
);
  (* ram_style = "distributed" *) logic [Width-1:0] entries_q[1<<LogDepth];
  logic [LogDepth-1:0] head_q, tail_q;
  logic unused_room;

  vta_semaphore #(
      .LogLimit(LogDepth)
  ) u_entries (
      .clk_i,
      .rst_ni,
      .add_i (push_i),
      .take_i(pop_i),
      .any_o (valid_o),
      .room_o(unused_room)
  );

  always_ff @(posedge clk_i) begin
    if (push_i) entries_q[tail_q] <= data_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
    end else begin
      if (push_i) tail_q <= tail_q + 1'b1;
      if (pop_i) head_q <= head_q + 1'b1;
    end
  end

  assign head_o = entries_q[head_q];

`ifndef SYNTHESIS
  PointersMeetWhenEmpty_A: assert property (@(posedge clk_i) disable iff (!rst_ni) !valid_o -> head_q == tail_q);
`endif
endmodule
