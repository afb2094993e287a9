// The load module, with the INP and WGT buffers. A LOAD that gives no token retires as soon as it has asked
// for its data, so the next one's latency overlaps its own.
module vta_load
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic     launch_i,
    input  address_t window_bytes_i,
    output status_t  status_o,

    input  logic         dispatch_i,
    output logic         room_o,
    input  insn_t        insn_i,
    input  insn_index_t  index_i,
    input  token_state_t tokens_i,
    output token_moves_t tokens_o,

    output logic     request_o,
    input  logic     grant_i,
    output address_t address_o,
    output burst_t   burst_o,
    input  logic     in_flight_i,
    input  logic     piece_valid_i,
    input  piece_t   piece_i,
    input  beat_t    beat_i,

    input  logic         read_i,
    input  inp_row_t     inp_row_i,
    input  wgt_row_t     wgt_row_i,
    output inp_element_t inp_o,
    output wgt_element_t wgt_o
);
  insn_t     insn;
  transfer_t transfer;
  set_t      set;
  logic is_set, start, cutting;
  fault_e fault;

  assign transfer = transfer_t'(insn);
  assign set = set_t'(insn);
  assign is_set = HasPadValue && set.opcode == OpSet;

  vta_issue u_issue (
      .clk_i,
      .rst_ni,
      .dispatch_i,
      .room_o,
      .insn_i,
      .index_i,
      .tokens_i,
      .tokens_o,
      .insn_o      (insn),
      .may_start_i (!(is_set && in_flight_i)),
      .start_o     (start),
      .may_retire_i(!cutting && !(transfer.push_next && in_flight_i)),
      .working_i   (cutting || in_flight_i),
      .work_i      (ActivityBusy),
      .fault_i     (fault),
      .status_o
  );

  decoded_memory_t loaded;
  geometry_t       load_geometry;

  always_comb begin
    loaded = memory_of(insn);
    case (loaded.memory)
      MemWgt:     load_geometry = WgtGeometry;
      MemWgt4bit: load_geometry = Wgt4bitGeometry;
      default:    load_geometry = InpGeometry;
    endcase
  end

  vta_bursts u_bursts (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .start_i   (start && !is_set),
      .transfer_i(transfer),
      .geometry_i(load_geometry),
      .busy_o    (cutting),
      .fault_o   (fault),
      .valid_o   (request_o),
      .ready_i   (grant_i),
      .address_o,
      .burst_o
  );

  logic [7:0] pad_value_q;

  always_ff @(posedge clk_i) begin
    if (launch_i) pad_value_q <= '0;
    else if (start && is_set) pad_value_q <= set.value0[7:0];
  end

  vta_buffer #(
      .LogBytes(LogInpBytes),
      .LogDepth(LogInpDepth),
      .LogBanks(LogInpBanks)
  ) u_inp (
      .clk_i,
      .write_i   (piece_valid_i && piece_i.memory == MemInp),
      .piece_i,
      .beat_i,
      .padding_i (HasPadValue ? pad_value_q : '0),
      .read_i,
      .read_row_i(inp_row_i),
      .element_o (inp_o)
  );

  vta_buffer #(
      .LogBytes(LogWgtBytes),
      .LogDepth(LogWgtDepth),
      .LogBanks(LogWgtBanks),
      .Unpacks (HasPackedWeights)
  ) u_wgt (
      .clk_i,
      .write_i   (piece_valid_i && piece_i.memory != MemInp),
      .piece_i,
      .beat_i,
      .padding_i ('0),
      .read_i,
      .read_row_i(wgt_row_i),
      .element_o (wgt_o)
  );

  logic unused_fields;
  assign unused_fields = ^{set, loaded};
endmodule
