// A module's instruction queue and token handshake. The instruction at the head starts once it has its
// tokens and may_start_i, and retires, giving its tokens, at a later may_retire_i. insn_o holds until then.
module vta_issue
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic           dispatch_i,
    output logic           room_o,
    input  numbered_insn_t insn_i,

    input  token_state_t tokens_i,
    output token_moves_t tokens_o,

    output insn_t insn_o,
    input  logic  may_start_i,
    output logic  start_o,
    input  logic  may_retire_i,

    input  logic      working_i,  // on this instruction, or on the tail of an earlier one
    input  activity_e work_i,     // what to count that as
    input  fault_e    fault_i,
    output status_t   status_o
);
  // The queue. A block RAM answers late in its cycle, so its output is only the place next to the head.

  localparam int RowBits = max(LogInsnQueueDepth, 1);

  logic [RowBits:0] read_q, written_q;
  logic queued, read, next_valid_q, advance, holding_q, started_q, retire;
  numbered_insn_t next, head_q;

  assign advance = next_valid_q && (!holding_q || retire);
  assign read = read_q != written_q && (!next_valid_q || advance);

  vta_semaphore #(
      .LogLimit(LogInsnQueueDepth)
  ) u_queued (
      .clk_i,
      .rst_ni,
      .add_i (dispatch_i),
      .take_i(advance),
      .any_o (queued),
      .room_o
  );

  vta_ram #(
      .Width   ($bits(numbered_insn_t)),
      .LogDepth(RowBits)
  ) u_queue (
      .clk_i,
      .write_i     (dispatch_i),
      .write_row_i (written_q[RowBits-1:0]),
      .write_data_i(insn_i),
      .read_i      (read),
      .read_row_i  (read_q[RowBits-1:0]),
      .read_data_o (next)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {read_q, written_q, next_valid_q, holding_q, started_q} <= '0;
    end else begin
      if (dispatch_i) written_q <= written_q + 1'b1;
      if (read) read_q <= read_q + 1'b1;
      next_valid_q <= read || (next_valid_q && !advance);
      holding_q <= advance || (holding_q && !retire);
      started_q <= start_o || (started_q && !retire);
    end
    if (advance) head_q <= next;
  end

  assign insn_o = head_q.insn;

  // Tokens

  header_t header;
  neighbours_t pops, pushes, missing;

  assign header = header_t'(insn_o);
  assign pops = '{prev: header.pop_prev, next: header.pop_next};
  assign pushes = '{prev: header.push_prev, next: header.push_next};
  assign missing = pops & ~tokens_i.can_pop;

  assign start_o = holding_q && !started_q && missing == '0 && may_start_i;
  assign retire = started_q && may_retire_i && (pushes & ~tokens_i.can_push) == '0;
  assign tokens_o = '{pop: start_o ? pops : '0, push: retire ? pushes : '0};

  // Status

  activity_e activity_d, activity_q;
  insn_index_t index_q;

  always_comb begin
    if (working_i) activity_d = work_i;
    else if (start_o || retire) activity_d = ActivityBusy;
    else if (started_q) activity_d = ActivityFullTokenQueue;
    else if (!holding_q) activity_d = ActivityInstruction;
    else if (missing.prev) activity_d = ActivityPrevToken;
    else activity_d = ActivityNextToken;
  end

  always_ff @(posedge clk_i) {activity_q, index_q} <= {activity_d, head_q.index};

  assign status_o = '{
          activity: activity_q,
          idle: !queued && !holding_q && !working_i,
          holding: holding_q,
          fault: fault_i,
          instruction: index_q
      };

  logic unused_fields;
  assign unused_fields = ^header;

`ifndef SYNTHESIS
  StartedIsHeld_A: assert property (@(posedge clk_i) disable iff (!rst_ni) started_q -> holding_q);
  HeadStaysUntilRetired_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      $past(rst_ni && holding_q && !retire) -> holding_q && head_q.index == $past(head_q.index));
`endif
endmodule
