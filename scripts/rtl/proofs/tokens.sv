// A module's instruction queue between its token queues, under any instructions, any timing of its own work,
// and any neighbours that keep to the queues' flags.
module tokens
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic           clk_i,
    input logic           rst_ni,
    input logic           offer_i,
    input numbered_insn_t insn_i,
    input logic           may_start_i,
    input logic           may_retire_i,
    input logic [1:0]     neighbours_push_i,
    input logic [1:0]     neighbours_pop_i
);
  token_moves_t moves;
  logic [1:0] can_pop, can_push;
  logic room;

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i(offer_i && room),
      .room_o    (room),
      .insn_i,
      .tokens_i  ({can_pop, can_push}),
      .tokens_o  (moves),
      .insn_o    (),
      .may_start_i,
      .start_o   (),
      .may_retire_i,
      .working_i (1'b0),
      .work_i    (ActivityBusy),
      .fault_i   (FaultNone),
      .status_o  ()
  );

  for (genvar side = 0; side < 2; side++) begin : g_side
    logic neighbour_can_push, neighbour_can_pop, pushed;
    logic [7:0] given_q, taken_q;

    assign pushed = neighbours_push_i[side] && neighbour_can_push;

    vta_semaphore #(
        .LogLimit(LogTokenQueueDepth)
    ) u_incoming (
        .clk_i,
        .rst_ni,
        .add_i (pushed),
        .take_i(moves.pop[side]),
        .any_o (can_pop[side]),
        .room_o(neighbour_can_push)
    );

    vta_semaphore #(
        .LogLimit(LogTokenQueueDepth)
    ) u_outgoing (
        .clk_i,
        .rst_ni,
        .add_i (moves.push[side]),
        .take_i(neighbours_pop_i[side] && neighbour_can_pop),
        .any_o (neighbour_can_pop),
        .room_o(can_push[side])
    );

    always_ff @(posedge clk_i) begin
      given_q <= rst_ni ? given_q + 8'(pushed) : '0;
      taken_q <= rst_ni ? taken_q + 8'(moves.pop[side]) : '0;
    end

    NoTokenIsLostOrMade_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
        given_q - taken_q == 8'(u_incoming.count_q));
  end

  NoInstructionIsLostOrMade_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      8'(u_issue.u_queued.count_q) == 8'(2'(u_issue.written_q - u_issue.read_q)) + 8'(u_issue.next_valid_q));

  QueuesFill_C: cover property (@(posedge clk_i) rst_ni && !room && can_push == '0);
endmodule
