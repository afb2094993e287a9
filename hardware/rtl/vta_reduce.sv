// SPREAD and the REDUCE operations, for one sample of the batch. A tree combines the lanes' terms, a level a
// cycle. In one more cycle that joins the earlier micro-ops' result, and in the next it reaches the totals.
module vta_reduce
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic enable_i,

    input alu_ops_t                        operation_i,
    input logic                            valid_i,
    input starts_t                         starts_i,
    input logic     [  BlockOut-1:0][31:0] terms_i,
    output logic    [  BlockOut-1:0][31:0] totals_o
);
  localparam int Join = LogBlockOut, Total = Join + 1;
  typedef logic [LogBlockOut-1:0] lane_t;

  typedef struct packed {
    logic    valid;
    starts_t starts;
    lane_t   lane;  // the inner counter
  } tag_t;

  // Entry N describes the step that came N cycles ago.
  tag_t tag;
  tag_t [Total:1] tags_q;
  tag_t [Total:0] tags;

  always_comb begin
    tag = '{valid: valid_i, starts: starts_i, lane: tags_q[1].lane};
    if (valid_i && starts_i.inner) tag.lane = starts_i.outer ? '0 : tag.lane + 1'b1;
  end

  assign tags = {tags_q, tag};
  always_ff @(posedge clk_i) tags_q <= tags[Total-1:0];

  function automatic logic [31:0] combine(sum_t a, sum_t b, logic spreads_b);
    if (operation_i[AluReduceSum] || operation_i[AluReduceSquares]) return a + b;
    return (operation_i[AluSpread] ? spreads_b : (a < b) == operation_i[AluReduceMax]) ? b : a;
  endfunction

  // A heap: node 1 is the root, and the terms are its leaves.
  logic [BlockOut-1:1][31:0] nodes_q;
  logic [31:0] joined_q;
  logic [BlockOut-1:0][31:0] totals_q;

  for (genvar node = 1; node < BlockOut; node++) begin : g_node
    localparam int Level = LogBlockOut - $clog2(node + 1);
    logic [1:0][31:0] children;

    if (Level == 0) begin : g_of_terms
      assign children = terms_i[2*node-BlockOut+:2];
    end else begin : g_of_nodes
      assign children = nodes_q[2*node+:2];
    end

    always_ff @(posedge clk_i) begin
      if (enable_i) nodes_q[node] <= combine(children[0], children[1], tags[Level].lane[Level]);
    end
  end

  always_ff @(posedge clk_i) begin
    if (tags[Join].valid) joined_q <= tags[Join].starts.inner ? nodes_q[1] : combine(joined_q, nodes_q[1], 1'b1);

    if (tags[Total].valid) begin
      for (int lane = 0; lane < BlockOut; lane++) begin
        if (operation_i[AluSpread] || tags[Total].lane == lane_t'(lane)) totals_q[lane] <= joined_q;
        else if (tags[Total].starts.instruction) totals_q[lane] <= '0;
      end
    end
  end

  assign totals_o = totals_q;

  logic unused_fields;
  assign unused_fields = ^{operation_i, tags};
endmodule
