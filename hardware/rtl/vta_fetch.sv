// Reads the program a few instructions at a time, and dispatches one a cycle, in order, up to the first
// FINISH. It stops short of a faulty instruction, so that those before it still run.
module vta_fetch
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  launch_t launch_i,
    input  logic    start_i,
    output logic    finished_o,
    output logic    active_o,
    output fault_e  obstacle_o,  // what to report should everything come to a halt

    output logic     request_o,
    input  logic     grant_i,
    output address_t address_o,
    output burst_t   burst_o,
    input  logic     in_flight_i,
    input  logic     piece_valid_i,
    input  piece_t   piece_i,
    input  beat_t    beat_i,

    output logic        [Units-1:0] dispatch_o,
    input  logic        [Units-1:0] room_i,
    output insn_t                   insn_o,
    output insn_index_t             index_o
);
  insn_index_t requested_q, unrequested;
  transfer_t chunk;
  logic requesting, cutting;
  fault_e address_fault;

  assign unrequested = launch_i.instruction_count - requested_q;
  assign requesting  = !finished_o && index_o == requested_q && unrequested != '0;

  always_comb begin
    chunk = '0;
    chunk.dram_base = launch_i.first_instruction + requested_q;
    chunk.y_size = 16'd1;
    chunk.x_size = unrequested < FetchInstructions ? 16'(unrequested) : 16'(FetchInstructions);
  end

  vta_bursts #(
      .Pads(1'b0)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .window_bytes_i(launch_i.window_bytes),
      .start_i       (requesting),
      .transfer_i    (chunk),
      .geometry_i    (InsnGeometry),
      .busy_o        (cutting),
      .fault_o       (address_fault),
      .valid_o       (request_o),
      .ready_i       (grant_i),
      .address_o,
      .burst_o
  );

  insn_t arriving;
  logic arrived, buffer_empty, dispatching, dispatched_q, unused_full;

  vta_element #(
      .LogBytes(LogInsnBytes)
  ) u_element (
      .clk_i,
      .valid_i   (piece_valid_i),
      .piece_i,
      .beat_i,
      .complete_o(arrived),
      .element_o (arriving)
  );

  // Instructions are decoded on their way into the buffer, which keeps that off the path to dispatch.
  typedef struct packed {
    unit_e  unit;
    logic   finishes;
    fault_e fault;
  } decoded_t;

  decoded_t arriving_decoded, decoded;

  vta_decoder u_decoder (
      .insn_i    (arriving),
      .unit_o    (arriving_decoded.unit),
      .finishes_o(arriving_decoded.finishes),
      .fault_o   (arriving_decoded.fault)
  );

  // What the last launch fetched beyond its FINISH is dropped at the start of the next.
  vta_fifo #(
      .Width($bits(decoded_t) + $bits(insn_t)),
      .Depth(FetchInstructions)
  ) u_buffer (
      .clk_i,
      .rst_ni (rst_ni && !start_i),
      .push_i (arrived),
      .data_i ({arriving_decoded, arriving}),
      .full_o (unused_full),
      .pop_i  (dispatching),
      .head_o ({decoded, insn_o}),
      .empty_o(buffer_empty)
  );

  assign dispatching = !finished_o && !buffer_empty && decoded.fault == FaultNone && room_i[decoded.unit];
  assign dispatch_o  = Units'(dispatching) << decoded.unit;

  always_ff @(posedge clk_i) begin
    dispatched_q <= dispatching;
    if (!rst_ni || start_i) begin
      finished_o <= !rst_ni;
      requested_q <= '0;
      index_o <= '0;
    end else begin
      if (requesting) requested_q <= requested_q + insn_index_t'(chunk.x_size);
      if (dispatching) begin
        finished_o <= decoded.finishes;
        index_o <= index_o + 1'b1;
      end
    end
  end

  assign active_o = requesting || (cutting && address_fault == FaultNone) || in_flight_i || dispatched_q;

  always_ff @(posedge clk_i) begin
    if (finished_o) obstacle_o <= FaultNone;
    else if (!buffer_empty) obstacle_o <= decoded.fault;
    else if (index_o == launch_i.instruction_count) obstacle_o <= FaultNoFinish;
    else obstacle_o <= address_fault;
  end

  logic unused_fields;
  assign unused_fields = ^launch_i;
endmodule
