// Walks the loops of a GEMM or ALU instruction, and offers one step a cycle from the fourth cycle after start_i.
// Its stages count and read the micro-op, register that, add the offsets, and offer the result.
// insn_i and the array's settings must hold from start_i until the last step is taken.
module vta_steps
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic             start_i,
    input  insn_t            insn_i,
    input  array_flags_t     flags_i,
    input  array_constants_t constants_i,
    output logic             more_o,         // steps follow the one on offer
    output logic             out_of_range_o, // the step on offer in the cycle before

    output logic     uop_read_o,
    output uop_row_t uop_row_o,
    input  uop_t     uop_i,

    output logic       valid_o,
    input  logic       ready_i,
    output step_t      step_o,
    output logic       is_alu_o,
    output gemm_mode_t gemm_mode_o,
    output alu_mode_t  alu_mode_o
);
  // Decoding

  gemm_t        gemm;
  gemmx_t       gemmx;
  alu_t         alu;
  escaped_alu_t escaped;
  decoded_alu_t decoded;

  assign gemm = gemm_t'(insn_i);
  assign gemmx = gemmx_t'(insn_i);
  assign alu = alu_t'(insn_i);
  assign escaped = escaped_alu_t'(insn_i);
  assign decoded = decode_alu(alu.operation, escaped.suboperation, alu.use_imm);

  typedef struct packed {
    uop_row_t    last_uop;
    logic [13:0] iter_out;
    indices_t    origin;
    indices_t    outer;
    indices_t    inner;
  } loops_t;

  loops_t loops_d, loops_q;
  gemm_mode_t gemm_mode_d, gemm_mode_q;
  alu_mode_t alu_mode_d, alu_mode_q;
  logic is_alu_q, has_steps;

  // The three formats agree on the micro-op range and on iter_in. GEMMX has a narrower iter_out than GEMM.
  always_comb begin
    gemm_mode_d = '0;
    gemm_mode_d.reset = gemm.opcode == OpGemm && gemm.reset;
    if (gemm.opcode == OpGemmx) begin
      gemm_mode_d.depthwise = HasDepthwise && gemmx.depthwise;
      gemm_mode_d.overwrite = HasOverwrite && gemmx.overwrite;
      gemm_mode_d.flags = flags_i;
      gemm_mode_d.flags.window &= !gemm_mode_d.depthwise;
    end
    gemm_mode_d.constants = constants_i;

    alu_mode_d = '{
        operation: decoded.operation,
        reads_dst: decoded.reads_dst,
        source_rows: decoded.source_rows,
        imm: alu.operation == AluEscape ? 16'($signed(escaped.imm)) : alu.imm
    };

    loops_d = '0;
    loops_d.last_uop = uop_row_t'(gemm.uop_end - 1'b1);
    loops_d.iter_out = gemm.opcode == OpGemmx ? 14'(gemmx.iter_out) : gemm.iter_out;
    if (alu.opcode == OpAlu) begin
      loops_d.outer = '{index_t'(alu.dst_out), index_t'(alu.src_out), '0};
      loops_d.inner = '{index_t'(alu.dst_in), index_t'(alu.src_in), '0};
    end else begin
      loops_d.outer = '{index_t'(gemm.dst_out), index_t'(gemm.src_out), index_t'(gemm.wgt_out)};
      loops_d.inner = '{index_t'(gemm.dst_in), index_t'(gemm.src_in), index_t'(gemm.wgt_in)};
    end
    if (gemm_mode_d.depthwise) begin
      loops_d.origin.wgt = loops_d.outer.wgt << LogBlockIn;
      loops_d.outer.wgt  = '0;
    end
    has_steps = loops_d.iter_out != '0 && gemm.iter_in != '0 && gemm.uop_end != {1'b0, gemm.uop_begin};
  end

  always_ff @(posedge clk_i) begin
    {loops_q, gemm_mode_q, alu_mode_q} <= {loops_d, gemm_mode_d, alu_mode_d};
    is_alu_q <= alu.opcode == OpAlu;
  end

  assign {is_alu_o, gemm_mode_o, alu_mode_o} = {is_alu_q, gemm_mode_q, alu_mode_q};

  // Counting. While idle the counters follow the instruction, so that start_i has only one register to set.

  function automatic indices_t add(indices_t a, indices_t b);
    return '{a.dst + b.dst, a.src + b.src, a.wgt + b.wgt};
  endfunction

  typedef struct packed {
    uop_row_t    uop;
    logic [13:0] outer_left;
    logic [13:0] inner_left;
    indices_t    outer_offsets;
    indices_t    offsets;
    starts_t     starts;
  } counters_t;

  counters_t counters_d, counters_q;
  logic counting_d, counting_q, reading_q, adding_q, valid_q, advance;

  assign advance = !valid_q || ready_i;

  always_comb begin
    counting_d = counting_q;
    counters_d = counters_q;
    counters_d.uop = gemm.uop_begin;
    counters_d.starts = '0;
    if (!counting_q) begin
      counting_d = start_i && has_steps;
      counters_d = '{gemm.uop_begin, loops_d.iter_out, gemm.iter_in, loops_d.origin, loops_d.origin, '1};
    end else if (counters_q.uop != loops_q.last_uop) begin
      counters_d.uop = counters_q.uop + 1'b1;
    end else if (counters_q.inner_left != 14'd1) begin
      counters_d.inner_left = counters_q.inner_left - 1'b1;
      counters_d.offsets = add(counters_q.offsets, loops_q.inner);
      counters_d.starts.inner = 1'b1;
    end else begin
      counting_d = counters_q.outer_left != 14'd1;
      counters_d.outer_left = counters_q.outer_left - 1'b1;
      counters_d.inner_left = gemm.iter_in;
      counters_d.outer_offsets = add(counters_q.outer_offsets, loops_q.outer);
      counters_d.offsets = counters_d.outer_offsets;
      {counters_d.starts.outer, counters_d.starts.inner} = '1;
    end
  end

  assign uop_read_o = counting_q && advance;
  assign uop_row_o  = counters_q.uop;

  // The later stages

  step_t reading_step_q, adding_step_q, step_d, step_q;
  uop_t uop_q;
  acc_row_t previous_dst_q;

  always_comb begin
    step_d.indices = add(adding_step_q.indices, '{index_t'(uop_q.dst), index_t'(uop_q.src), index_t'(uop_q.wgt)});
    step_d.starts = adding_step_q.starts;
    step_d.starts.run = adding_step_q.starts.inner || uop_q.dst != previous_dst_q;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {counting_q, reading_q, adding_q, valid_q} <= '0;
    else if (advance) {counting_q, reading_q, adding_q, valid_q} <= {counting_d, counting_q, reading_q, adding_q};

    if (advance) begin
      counters_q <= counters_d;
      reading_step_q <= '{counters_q.offsets, counters_q.starts};
      adding_step_q <= reading_step_q;
      uop_q <= uop_i;
      previous_dst_q <= uop_q.dst;
      step_q <= step_d;
    end
  end

  assign more_o  = counting_q || reading_q || adding_q;
  assign valid_o = valid_q;
  assign step_o  = step_q;

  // The fault comes long before the result could be stored.

  logic dst_fits, sources_fit, out_of_range_q;

  always_comb begin
    dst_fits = step_q.indices.dst >> LogAccDepth == '0;
    if (is_alu_q) begin
      sources_fit = alu_mode_q.source_rows == '0 || (step_q.indices.src >> LogAccDepth == '0 &&
          !(alu_mode_q.source_rows[1] && &acc_row_t'(step_q.indices.src)));
    end else begin
      sources_fit = gemm_mode_q.reset || (step_q.indices.src >> LogInpDepth == '0 &&
          step_q.indices.wgt >> (gemm_mode_q.depthwise ? LogWgtDepth + LogBlockIn : LogWgtDepth) == '0);
    end
  end

  always_ff @(posedge clk_i) out_of_range_q <= valid_q && !(dst_fits && sources_fit);

  assign out_of_range_o = out_of_range_q;

  logic unused_fields;
  assign unused_fields = ^{gemm, gemmx, alu, escaped, decoded, loops_q, uop_q};

`ifndef SYNTHESIS
  StartsWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) start_i -> !more_o && !valid_o);
`endif
endmodule
