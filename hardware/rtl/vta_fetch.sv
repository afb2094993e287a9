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

    output burst_request_t  port_o,
    input  burst_response_t port_i,
    input  logic            piece_valid_i,
    input  piece_t          piece_i,

    output logic           [Units-1:0] dispatch_o,
    input  logic           [Units-1:0] room_i,
    output numbered_insn_t             insn_o
);
  localparam int LogChunk = $clog2(FetchInstructions);
  typedef logic [LogChunk:0] chunk_t;

  // Asking. A chunk is asked for once all of the one before has been dispatched.

  insn_index_t index_q, unrequested_q;
  logic [31:0] chunk_start_q;
  chunk_t chunk, undispatched_q;
  logic finished_q, requesting, row_valid_q, row_ready, cutting, dispatching;
  row_t row;
  fault_e address_fault;

  assign chunk = unrequested_q >> LogChunk != '0 ? chunk_t'(FetchInstructions) : chunk_t'(unrequested_q);
  assign requesting = !finished_q && undispatched_q == '0 && unrequested_q != '0;

  assign row = '{
          placement: '0,
          has_data: 1'b1,
          address: address_t'(chunk_start_q) << LogInsnBytes,
          bytes: row_bytes_t'(undispatched_q) << LogInsnBytes
      };

  vta_bursts u_bursts (
      .clk_i,
      .rst_ni,
      .window_bytes_i(launch_i.window_bytes),
      .valid_i       (row_valid_q),
      .ready_o       (row_ready),
      .row_i         (row),
      .past_buffer_i (1'b0),
      .busy_o        (cutting),
      .fault_o       (address_fault),
      .request_o     (port_o),
      .grant_i       (port_i.grant)
  );

  // Instructions are decoded on their way into the buffer, which keeps that off the path to dispatch.

  typedef struct packed {
    logic [Units-1:0] unit;  // no bit is set for a faulty instruction
    logic             finishes;
    fault_e           fault;
  } decoded_t;

  decoded_t arriving_decoded, decoded;
  insn_t arriving, insn;
  unit_e arriving_unit;
  fault_e arriving_fault;
  logic arrived, arriving_finishes, buffered, unused_row;

  vta_element #(
      .LogBytes(LogInsnBytes)
  ) u_element (
      .clk_i,
      .valid_i  (piece_valid_i),
      .piece_i,
      .write_o  (arrived),
      .row_o    (unused_row),
      .element_o(arriving)
  );

  vta_decoder u_decoder (
      .insn_i    (arriving),
      .unit_o    (arriving_unit),
      .finishes_o(arriving_finishes),
      .fault_o   (arriving_fault)
  );

  assign arriving_decoded = '{Units'(arriving_fault == FaultNone) << arriving_unit, arriving_finishes, arriving_fault};

  // What the last launch fetched beyond its FINISH is dropped at the start of the next.
  vta_fifo #(
      .Width   ($bits(decoded_t) + $bits(insn_t)),
      .LogDepth(LogChunk)
  ) u_buffer (
      .clk_i,
      .rst_ni (rst_ni && !start_i),
      .push_i (arrived),
      .data_i ({arriving_decoded, arriving}),
      .valid_o(buffered),
      .pop_i  (dispatching),
      .head_o ({decoded, insn})
  );

  // Dispatching

  assign dispatch_o = !finished_q && buffered ? decoded.unit & room_i : '0;
  assign dispatching = dispatch_o != '0;
  assign insn_o = '{index: index_q, insn: insn};

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      index_q <= '0;
      unrequested_q <= launch_i.instruction_count;
      undispatched_q <= '0;
      chunk_start_q <= launch_i.first_instruction;
    end else begin
      if (dispatching) index_q <= index_q + 1'b1;
      if (requesting) undispatched_q <= chunk;
      else if (dispatching) undispatched_q <= undispatched_q - 1'b1;
      if (row_valid_q) begin
        unrequested_q <= unrequested_q - insn_index_t'(undispatched_q);
        chunk_start_q <= chunk_start_q + 32'(FetchInstructions);
      end
    end

    if (!rst_ni || start_i) finished_q <= !rst_ni;
    else if (dispatching) finished_q <= decoded.finishes;
    row_valid_q <= rst_ni && requesting;
  end

  fault_e obstacle_d;
  logic dispatched_q;

  always_comb begin
    if (finished_q) obstacle_d = FaultNone;
    else if (buffered) obstacle_d = decoded.fault;
    else obstacle_d = undispatched_q == '0 ? FaultNoFinish : address_fault;
  end

  always_ff @(posedge clk_i) {obstacle_o, dispatched_q} <= {obstacle_d, dispatching};

  assign finished_o = finished_q;
  assign active_o = requesting || row_valid_q || (cutting && address_fault == FaultNone) || port_i.in_flight ||
      dispatched_q;

  logic unused_signals;
  assign unused_signals = ^{launch_i, row_ready};

`ifndef SYNTHESIS
  RowIsTakenAtOnce_A: assert property (@(posedge clk_i) disable iff (!rst_ni) row_valid_q -> row_ready);
`endif
endmodule
