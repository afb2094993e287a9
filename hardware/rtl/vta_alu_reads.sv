// Holds one ALU step, and reads its rows, one a cycle, since ACC has one read port: first the source rows,
// unless the lanes still hold them, and last the row that it works on. That read issues the step.
// Each read waits for any write to its row that is still in the pipeline.
module vta_alu_reads
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter int Writes = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic      valid_i,
    output logic      ready_o,
    input  step_t     step_i,
    input  alu_mode_t mode_i,
    output logic      holding_o,

    // Those that a read in the next cycle would miss.
    input acc_access_t [Writes-1:0] writes_i,

    output logic     read_a_o,
    output logic     read_b_o,
    output logic     issue_o,
    output acc_row_t read_row_o,
    output acc_row_t dst_o,
    output starts_t  starts_o
);
  typedef enum logic [1:0] {
    Empty,
    ReadA,  // acc[src]
    ReadB,  // acc[src + 1]
    Issue
  } state_e;

  function automatic logic is_pending(acc_row_t row);
    logic pending;
    pending = 1'b0;
    for (int write = 0; write < Writes; write++) pending |= writes_i[write].valid && writes_i[write].row == row;
    return pending;
  endfunction

  state_e state_d, state_q;
  acc_row_t row_d, row_q, dst, dst_q, src, src_q, b_row_q;
  starts_t starts_q;
  // Whether row_q has to wait is worked out a cycle ahead, which keeps the comparisons off the path to ready_o.
  logic blocked_d, blocked_q;
  logic two_sources, holds_sources, reads_sources;

  assign dst = acc_row_t'(step_i.indices.dst);
  assign src = acc_row_t'(step_i.indices.src);
  assign two_sources = MaxAluSourceRows > 1 && mode_i.source_rows[1];
  assign holds_sources = !step_i.starts.instruction && src == src_q && dst_q != src_q &&
      !(two_sources && dst_q == b_row_q);
  assign reads_sources = mode_i.reads_dst && mode_i.source_rows != '0 && !holds_sources;

  assign holding_o = state_q != Empty;
  assign read_a_o = state_q == ReadA && !blocked_q;
  assign read_b_o = state_q == ReadB && !blocked_q;
  assign issue_o = state_q == Issue && !blocked_q;
  assign ready_o = state_q == Empty || issue_o;

  always_comb begin
    state_d = state_q;
    row_d = row_q;
    blocked_d = 1'b0;
    if (!ready_o) begin
      if (read_a_o && two_sources) {state_d, row_d} = {ReadB, b_row_q};
      else if (!blocked_q) {state_d, row_d} = {Issue, dst_q};
      blocked_d = is_pending(row_d);
    end else if (!valid_i) begin
      state_d = Empty;
    end else begin
      state_d = reads_sources ? ReadA : Issue;
      if (reads_sources || !mode_i.reads_dst) {row_d, blocked_d} = {src, is_pending(src)};
      else {row_d, blocked_d} = {dst, is_pending(dst)};
    end
  end

  always_ff @(posedge clk_i) begin
    state_q <= rst_ni ? state_d : Empty;
    row_q <= row_d;
    blocked_q <= blocked_d;
    if (valid_i && ready_o) begin
      dst_q <= dst;
      src_q <= src;
      b_row_q <= src + 1'b1;
      starts_q <= step_i.starts;
    end
  end

  assign read_row_o = row_q;
  assign dst_o = dst_q;
  assign starts_o = starts_q;

  logic unused_fields;
  assign unused_fields = ^{step_i, mode_i};
endmodule
