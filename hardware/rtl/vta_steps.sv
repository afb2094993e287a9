// Walks the loops of a GEMM or ALU instruction, and offers one step a cycle from the third cycle after
// start_i. Stage 0 counts and reads the micro-op, stage 1 adds the offsets, stage 2 checks the result.
module vta_steps
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic  start_i,
    input  insn_t insn_i,
    output logic  busy_o,
    output logic  out_of_range_o,

    output logic     uop_read_o,
    output uop_row_t uop_row_o,
    input  uop_t     uop_i,

    output logic     valid_o,
    input  logic     ready_i,
    output mode_t    mode_o,
    output indices_t indices_o,
    output logic     new_dst_o   // the micro-op is the first, or has another dst than the one before
);
  typedef struct packed {
    uop_row_t    first_uop;
    uop_row_t    last_uop;
    logic [13:0] iter_out;
    logic [13:0] iter_in;
    indices_t    origin;
    indices_t    outer;
    indices_t    inner;
    mode_t       mode;
  } loops_t;

  function automatic loops_t decode(insn_t insn);
    gemm_t        gemm;
    gemmx_t       gemmx;
    alu_t         alu;
    escaped_alu_t escaped;
    decoded_alu_t decoded;
    loops_t       loops;
    logic         unused_fields;

    gemm = gemm_t'(insn);
    gemmx = gemmx_t'(insn);
    alu = alu_t'(insn);
    escaped = escaped_alu_t'(insn);
    decoded = decode_alu(alu.operation, escaped.suboperation, alu.use_imm);
    unused_fields = ^{gemm, gemmx, alu, escaped, decoded};

    loops = '0;
    loops.first_uop = gemm.uop_begin;
    loops.last_uop = uop_row_t'(gemm.uop_end - 1'b1);
    if (alu.opcode == OpAlu) begin
      loops.iter_out = alu.iter_out;
      loops.iter_in = alu.iter_in;
      loops.outer = '{index_t'(alu.dst_out), index_t'(alu.src_out), '0};
      loops.inner = '{index_t'(alu.dst_in), index_t'(alu.src_in), '0};
      loops.mode.alu = 1'b1;
      loops.mode.operation = decoded.operation;
      loops.mode.source_rows = decoded.source_rows;
      loops.mode.imm = alu.operation == AluEscape ? 16'($signed(escaped.imm)) : alu.imm;
    end else begin
      // GEMMX differs from GEMM only in its flags and in a narrower iter_out.
      loops.iter_out = gemm.opcode == OpGemmx ? 14'(gemmx.iter_out) : gemm.iter_out;
      loops.iter_in = gemm.iter_in;
      loops.outer = '{index_t'(gemm.dst_out), index_t'(gemm.src_out), index_t'(gemm.wgt_out)};
      loops.inner = '{index_t'(gemm.dst_in), index_t'(gemm.src_in), index_t'(gemm.wgt_in)};
      loops.mode.reset = gemm.opcode == OpGemm && gemm.reset;
      loops.mode.depthwise = HasDepthwise && gemm.opcode == OpGemmx && gemmx.depthwise;
      loops.mode.overwrite = HasOverwrite && gemm.opcode == OpGemmx && gemmx.overwrite;
      if (loops.mode.depthwise) begin
        loops.origin.wgt = loops.outer.wgt << LogBlockIn;
        loops.outer.wgt  = '0;
      end
    end
    if (gemm.uop_end == {1'b0, gemm.uop_begin}) loops.iter_out = '0;
    return loops;
  endfunction

  function automatic indices_t add(indices_t a, indices_t b);
    return '{a.dst + b.dst, a.src + b.src, a.wgt + b.wgt};
  endfunction

  // Stage 0

  uop_row_t first_uop_q, last_uop_q;
  logic [13:0] iter_in_q, outer_left_q, inner_left_q;
  indices_t outer_factors_q, inner_factors_q, outer_offsets_q, offsets_q;
  logic counting_q, advance;

  assign advance = !valid_o || ready_i;
  assign uop_read_o = counting_q && advance;

  always_ff @(posedge clk_i) begin
    if (start_i) begin : enter_loops
      loops_t loops;
      loops = decode(insn_i);
      counting_q <= loops.iter_out != '0 && loops.iter_in != '0;
      mode_o <= loops.mode;
      first_uop_q <= loops.first_uop;
      last_uop_q <= loops.last_uop;
      iter_in_q <= loops.iter_in;
      outer_factors_q <= loops.outer;
      inner_factors_q <= loops.inner;
      uop_row_o <= loops.first_uop;
      outer_left_q <= loops.iter_out;
      inner_left_q <= loops.iter_in;
      outer_offsets_q <= loops.origin;
      offsets_q <= loops.origin;
    end else if (uop_read_o) begin
      if (uop_row_o != last_uop_q) begin
        uop_row_o <= uop_row_o + 1'b1;
      end else if (inner_left_q != 14'd1) begin
        uop_row_o <= first_uop_q;
        inner_left_q <= inner_left_q - 1'b1;
        offsets_q <= add(offsets_q, inner_factors_q);
      end else begin
        counting_q <= outer_left_q != 14'd1;
        uop_row_o <= first_uop_q;
        inner_left_q <= iter_in_q;
        outer_left_q <= outer_left_q - 1'b1;
        outer_offsets_q <= add(outer_offsets_q, outer_factors_q);
        offsets_q <= add(outer_offsets_q, outer_factors_q);
      end
    end
    if (!rst_ni) counting_q <= 1'b0;
  end

  // Stages 1 and 2

  logic adding_q, first_q;
  indices_t uop_offsets_q;
  acc_row_t previous_dst_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      adding_q <= 1'b0;
      valid_o  <= 1'b0;
    end else if (advance) begin
      adding_q <= counting_q;
      valid_o  <= adding_q;
    end

    if (adding_q && advance) begin
      indices_o <= add(uop_offsets_q, '{index_t'(uop_i.dst), index_t'(uop_i.src), index_t'(uop_i.wgt)});
      new_dst_o <= first_q || uop_i.dst != previous_dst_q;
      previous_dst_q <= uop_i.dst;
    end
    if (uop_read_o) begin
      uop_offsets_q <= offsets_q;
      first_q <= uop_row_o == first_uop_q;
    end
  end

  assign busy_o = counting_q || adding_q || valid_o;

  logic dst_fits, sources_fit;

  always_comb begin
    dst_fits = indices_o.dst >> LogAccDepth == '0;
    if (mode_o.alu) begin
      sources_fit = mode_o.source_rows == '0 ||
          indices_o.src + index_t'(mode_o.source_rows[1]) < index_t'(1) << LogAccDepth;
    end else begin
      sources_fit = mode_o.reset || (indices_o.src >> LogInpDepth == '0 &&
          indices_o.wgt >> (mode_o.depthwise ? LogWgtDepth + LogBlockIn : LogWgtDepth) == '0);
    end
  end

  // A cycle late, while the module still holds the instruction, and long before the result can be stored.
  always_ff @(posedge clk_i) out_of_range_o <= valid_o && !(dst_fits && sources_fit);

  logic unused_padding;
  assign unused_padding = ^uop_i;
endmodule
