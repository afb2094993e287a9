// Says which module runs an instruction, and finds the faults that its own fields decide.
module vta_decoder
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input  insn_t  insn_i,
    output unit_e  unit_o,
    output logic   finishes_o,
    output fault_e fault_o
);
  escaped_t     header;
  transfer_t    transfer;
  gemm_t        gemm;
  gemmx_t       gemmx;
  escaped_alu_t alu;
  set_t         set;

  // An escaped format differs from the plain one only in fields that are not read unless it applies.
  assign header = escaped_t'(insn_i);
  assign transfer = transfer_t'(insn_i);
  assign gemm = gemm_t'(insn_i);
  assign gemmx = gemmx_t'(insn_i);
  assign alu = escaped_alu_t'(insn_i);
  assign set = set_t'(insn_i);

  assign finishes_o = header.opcode == OpFinish;

  decoded_alu_t decoded_alu;
  decoded_memory_t decoded_memory;
  logic moves_data, known_opcode, known_operation, known_memory, has_loops, iterates;

  assign moves_data = transfer.x_size != '0;
  assign decoded_memory = memory_of(insn_i);
  assign decoded_alu = decode_alu(alu.operation, alu.suboperation, alu.use_imm);
  assign known_opcode = is_known_opcode(header.opcode, header.subopcode);

  array_flags_t flags;
  logic known_flags;

  assign flags = array_flags_t'(set.value0);
  assign known_flags = (HasSlidingWindow || !flags.window) && (HasMaxMode || !flags.maximum) &&
      (HasFusedRequantize || !flags.requantize) && (HasFusedResidual || !flags.residual) &&
      (HasGatherWeights || !flags.one_sample);

  always_comb begin
    unit_o = UnitCompute;
    known_operation = 1'b1;
    known_memory = 1'b1;
    has_loops = 1'b0;
    iterates = 1'b0;

    case (header.opcode)
      OpLoad: begin
        if (LoadMemories[decoded_memory.memory] && (moves_data || transfer.memory != MemEscape)) unit_o = UnitLoad;
        known_memory = !moves_data || (decoded_memory.known && !StoreMemories[decoded_memory.memory]);
      end
      OpStore: begin
        unit_o = UnitStore;
        known_memory = !moves_data || StoreMemories[decoded_memory.memory];
      end
      OpGemm: begin
        has_loops = 1'b1;
        iterates  = gemm.iter_out != '0 && gemm.iter_in != '0;
      end
      OpGemmx: begin
        known_operation = (HasDepthwise || !gemmx.depthwise) && (HasOverwrite || !gemmx.overwrite);
        has_loops = 1'b1;
        iterates = gemmx.iter_out != '0 && gemmx.iter_in != '0;
      end
      OpAlu: begin
        known_operation = decoded_alu.known;
        has_loops = 1'b1;
        iterates = alu.iter_out != '0 && alu.iter_in != '0;
      end
      OpSet: begin
        unit_o = unit_of_setting(set.setting);
        known_operation = KnownSettings[set.setting] && (set.setting != SetMode || known_flags);
      end
      default: ;
    endcase
  end

  // The micro-op range lies at the same bits in all three formats that have one.
  logic reversed, past_buffer, no_neighbour;

  assign reversed = gemm.uop_end < {1'b0, gemm.uop_begin};
  assign past_buffer = gemm.uop_end > {1'b1, LogUopDepth'(0)};
  assign no_neighbour = (unit_o == UnitLoad && (header.pop_prev || header.push_prev)) ||
      (unit_o == UnitStore && (header.pop_next || header.push_next));

  always_comb begin
    if (!known_opcode) fault_o = FaultUnknownOpcode;
    else if (!known_operation) fault_o = FaultUnknownOperation;
    else if (!known_memory) fault_o = FaultUnknownMemory;
    else if (no_neighbour) fault_o = FaultNoNeighbour;
    else if (has_loops && reversed) fault_o = FaultMicroOpsReversed;
    else if (iterates && past_buffer) fault_o = FaultIndexOutOfRange;
    else fault_o = FaultNone;
  end

  logic unused_fields;
  assign unused_fields = ^{header, transfer, gemm, gemmx, alu, set, flags, decoded_alu};
endmodule
