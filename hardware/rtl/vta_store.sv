// The store module. A STORE gives its token only after its last write response; one that gives none
// retires as soon as its last burst is granted.
module vta_store
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     launch_i,
    input  address_t window_bytes_i,
    output status_t  status_o,

    input  logic           dispatch_i,
    output logic           room_o,
    input  numbered_insn_t insn_i,
    input  token_state_t   tokens_i,
    output token_moves_t   tokens_o,

    output burst_request_t  port_o,
    input  burst_response_t port_i,
    output logic            interleaved_o
);
  insn_t     insn;
  transfer_t transfer;
  set_t      set;
  fault_e    fault;
  logic is_set, start, cutting;

  assign transfer = transfer_t'(insn);
  assign set = set_t'(insn);
  assign is_set = HasInterleave && set.opcode == OpSet;

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i,
      .room_o,
      .insn_i,
      .tokens_i,
      .tokens_o,
      .insn_o      (insn),
      .may_start_i (!(is_set && port_i.in_flight)),
      .start_o     (start),
      .may_retire_i(!cutting && !(transfer.push_prev && port_i.in_flight)),
      .working_i   (cutting || port_i.in_flight),
      .work_i      (ActivityBusy),
      .fault_i     (fault),
      .status_o
  );

  vta_transfer #(
      .Served(StoreMemories)
  ) u_transfer (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .start_i   (start && !is_set),
      .transfer_i(transfer),
      .busy_o    (cutting),
      .fault_o   (fault),
      .request_o (port_o),
      .grant_i   (port_i.grant)
  );

  always_ff @(posedge clk_i) begin
    if (launch_i) interleaved_o <= 1'b0;
    else if (start && is_set) interleaved_o <= set.value0[0];
  end

  logic unused_fields;
  assign unused_fields = ^set;
endmodule
