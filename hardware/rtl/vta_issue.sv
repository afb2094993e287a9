// A module's instruction queue and token handshake. The instruction at the head starts once it has its
// tokens and may_start_i, and retires, giving its tokens, at a later may_retire_i. insn_o holds until then.
module vta_issue
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic        dispatch_i,
    output logic        room_o,
    input  insn_t       insn_i,
    input  insn_index_t index_i,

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
  localparam int PointerBits = max(LogInsnQueueDepth, 1);

  logic [PointerBits-1:0] head_q, tail_q;
  logic queued, advance, holding_q, started_q, retire;
  insn_index_t index;

  assign advance = queued && (!holding_q || retire);

  vta_semaphore #(
      .Limit(1 << LogInsnQueueDepth)
  ) u_queued (
      .clk_i,
      .rst_ni,
      .add_i (dispatch_i),
      .take_i(advance),
      .any_o (queued),
      .room_o
  );

  vta_ram #(
      .Width   ($bits(insn_index_t) + $bits(insn_t)),
      .LogDepth(PointerBits)
  ) u_queue (
      .clk_i,
      .write_i     (dispatch_i),
      .write_row_i (tail_q),
      .write_data_i({index_i, insn_i}),
      .read_i      (advance),
      .read_row_i  (head_q),
      .read_data_o ({index, insn_o})
  );

  header_t header;
  neighbours_t pops, pushes, missing;

  assign header = header_t'(insn_o);
  assign pops = '{prev: header.pop_prev, next: header.pop_next};
  assign pushes = '{prev: header.push_prev, next: header.push_next};
  assign missing = pops & ~tokens_i.can_pop;

  assign start_o = holding_q && !started_q && missing == '0 && may_start_i;
  assign retire = started_q && may_retire_i && (pushes & ~tokens_i.can_push) == '0;
  assign tokens_o = '{pop: start_o ? pops : '0, push: retire ? pushes : '0};

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
      holding_q <= 1'b0;
      started_q <= 1'b0;
    end else begin
      if (dispatch_i) tail_q <= tail_q + 1'b1;
      if (advance) head_q <= head_q + 1'b1;
      holding_q <= advance || (holding_q && !retire);
      started_q <= start_o || (started_q && !retire);
    end
  end

  activity_e activity_q;

  always_ff @(posedge clk_i) begin
    if (working_i) activity_q <= work_i;
    else if (start_o || retire) activity_q <= ActivityBusy;
    else if (started_q) activity_q <= ActivityFullTokenQueue;
    else if (!holding_q) activity_q <= ActivityInstruction;
    else if (missing.prev) activity_q <= ActivityPrevToken;
    else activity_q <= ActivityNextToken;
  end

  assign status_o = '{
          activity: activity_q,
          idle: !queued && !holding_q && !working_i,
          holding: holding_q,
          fault: fault_i,
          instruction: index
      };

  logic unused_fields;
  assign unused_fields = ^header;
endmodule
