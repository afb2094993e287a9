// The vector ALU. ACC has one read port, so a step first reads its source rows, unless it still holds them,
// and then its dst row. Each read waits for any write to its row that is still in the pipeline.
// One instruction's steps must have left before the next one's are offered.
module vta_alu
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     start_i,
    input  logic     valid_i,
    output logic     ready_o,
    input  mode_t    mode_i,
    input  indices_t indices_i,
    output logic     busy_o,

    input sum_t low_i,
    input sum_t high_i,

    input logic        table_write_i,
    input table_row_t  table_row_i,
    input logic [31:0] table_data_i,

    output logic         acc_read_o,
    output acc_row_t     acc_read_row_o,
    input  acc_element_t acc_i,
    output logic         acc_write_o,
    output acc_row_t     acc_write_row_o,
    output acc_element_t acc_o
);
  typedef enum logic [1:0] {
    ReadNothing,
    ReadA,  // acc[src]
    ReadB,  // acc[src + 1]
    ReadDst
  } read_e;

  // Bit or entry N describes the step whose dst row was read N + 1 cycles ago.
  logic     [MaxAluStages:0] valid_q;
  acc_row_t [MaxAluStages:0] rows_q;

  // Choosing the read

  acc_row_t dst, src, held_q, b_row_q;
  logic holding_q, b_due_q;
  read_e read, arriving_q;

  assign dst = acc_row_t'(indices_i.dst);
  assign src = acc_row_t'(indices_i.src);

  function automatic logic in_pipeline(acc_row_t row);
    logic [MaxAluStages:0] same;
    for (int age = 0; age <= MaxAluStages; age++) same[age] = rows_q[age] == row;
    return (same & valid_q) != '0;
  endfunction

  always_comb begin
    acc_read_row_o = dst;
    if (!valid_i) begin
      read = ReadNothing;
    end else if (MaxAluSourceRows > 1 && b_due_q) begin
      read = in_pipeline(b_row_q) ? ReadNothing : ReadB;
      acc_read_row_o = b_row_q;
    end else if (mode_i.source_rows != '0 && !(holding_q && held_q == src)) begin
      read = in_pipeline(src) ? ReadNothing : ReadA;
      acc_read_row_o = src;
    end else begin
      read = in_pipeline(dst) ? ReadNothing : ReadDst;
    end
  end

  assign acc_read_o = read != ReadNothing;
  assign ready_o = read == ReadDst;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      holding_q   <= 1'b0;
      b_due_q <= 1'b0;
    end else if (acc_read_o) begin
      held_q <= src;
      b_row_q <= src + 1'b1;
      holding_q <= !(ready_o && (dst == src || (mode_i.source_rows[1] && dst == b_row_q)));
      b_due_q <= read == ReadA && mode_i.source_rows[1];
    end
    arriving_q <= read;
  end

  // The pipeline

  alu_op_e operation_q;
  alu_stages_t stages_q;
  logic signed [15:0] imm_q;
  acc_element_t a_q, b_q;

  assign busy_o = valid_q != '0;
  assign acc_write_o = valid_q[stages_q];
  assign acc_write_row_o = rows_q[stages_q];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else valid_q <= {valid_q[MaxAluStages-1:0] & ~(MaxAluStages'(1) << stages_q), ready_o};
    rows_q <= {rows_q[MaxAluStages-1:0], dst};

    if (!rst_ni) stages_q <= 1;
    else if (valid_i && !busy_o) stages_q <= alu_stages(mode_i.operation);

    if (valid_i && !busy_o) begin
      operation_q <= mode_i.operation;
      imm_q <= mode_i.imm;
    end

    if (arriving_q == ReadA) a_q <= acc_i;
    else if (valid_i && !busy_o && mode_i.source_rows == '0) a_q <= {Lanes{sum_t'($signed(mode_i.imm))}};
    if (arriving_q == ReadB) b_q <= acc_i;
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    vta_alu_lane u_lane (
        .clk_i,
        .operation_i(operation_q),
        .stage_i    (valid_q[MaxAluStages-1:0]),
        .dst_i      (acc_i[lane]),
        .a_i        (a_q[lane]),
        .b_i        (MaxAluSourceRows > 1 ? b_q[lane] : '0),
        .imm_i      (imm_q),
        .low_i,
        .high_i,
        .table_write_i,
        .table_row_i,
        .table_data_i,
        .result_o   (acc_o[lane])
    );
  end

  logic unused_fields;
  assign unused_fields = ^{mode_i, indices_i};

`ifndef SYNTHESIS
  TableHasOnePort_A: assert property (@(posedge clk_i) disable iff (!rst_ni) table_write_i |-> !busy_o);
`endif
endmodule
