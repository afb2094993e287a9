// Cuts rows into bursts, one a cycle from the second cycle after it takes a row. A burst ends at the burst limit,
// the page's end or the row's end, whichever is first. A row that leaves its buffer or the window is never
// offered: it raises a fault, which stays.
module vta_bursts
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  address_t window_bytes_i,
    input  logic     valid_i,
    output logic     ready_o,
    input  row_t     row_i,
    input  logic     past_buffer_i,  // of the row that was taken last
    output logic     busy_o,
    output fault_e   fault_o,

    output burst_request_t request_o,
    input  logic           grant_i
);
  localparam int PageBeats = PageBytes / BusBytes;
  localparam beats_t LongestLength = beats_t'(MaxBurstBeats - 1);

  // What is left of the row. As in AXI, a length is a number of beats less one.
  typedef struct packed {
    placement_t    placement;
    logic          whole;
    logic          has_data;
    beat_address_t address;
    row_bytes_t    length;
    beat_offset_t  first_byte;
    beat_offset_t  last_byte;
    address_t      stop;
  } rest_t;

  rest_t rest_d, rest_q;
  logic cutting_q, ends_row, advance;
  beats_t longest;
  row_bytes_t last_byte;

  // Only a burst that starts within the burst limit of its page's end can reach that.
  always_comb begin
    longest = LongestLength;
    if (32'(rest_q.address) % PageBeats / MaxBurstBeats == PageBeats / MaxBurstBeats - 1) begin
      longest &= ~beats_t'(rest_q.address);
    end
    ends_row = rest_q.length >> $clog2(MaxBurstBeats) == '0 && beats_t'(rest_q.length) <= longest;
  end

  assign last_byte = row_i.bytes + row_bytes_t'(beat_offset_t'(row_i.address)) - 1'b1;

  always_comb begin
    rest_d = rest_q;
    if (!cutting_q || ends_row) begin
      rest_d = '{
          placement: row_i.placement,
          whole: 1'b1,
          has_data: row_i.has_data,
          address: beat_address_t'(row_i.address >> LogBusBytes),
          length: row_i.has_data ? last_byte >> LogBusBytes : '0,
          first_byte: beat_offset_t'(row_i.address),
          last_byte: beat_offset_t'(last_byte),
          stop: row_i.address + address_t'(row_i.bytes)
      };
    end else begin
      rest_d.placement.pad_before = '0;
      rest_d.whole = 1'b0;
      rest_d.address = rest_q.address + beat_address_t'(beats_t'(longest + 1'b1));
      rest_d.length = rest_q.length + ~row_bytes_t'(longest);
      rest_d.first_byte = '0;
    end
  end

  burst_request_t request_d, request_q;
  fault_e fault_d, fault_q;

  always_comb begin
    if (cutting_q && past_buffer_i) fault_d = FaultIndexOutOfRange;
    else if (cutting_q && rest_q.has_data && rest_q.stop > window_bytes_i) fault_d = FaultAddressOutOfRange;
    else fault_d = FaultNone;

    request_d.valid = cutting_q && fault_d == FaultNone;
    request_d.address = rest_q.address;
    request_d.burst = '{
        placement: rest_q.placement,
        starts_row: rest_q.whole,
        beats: (ends_row ? beats_t'(rest_q.length) : longest) + beats_t'(rest_q.has_data),
        first_byte: rest_q.first_byte,
        last_byte: ends_row ? rest_q.last_byte : '1
    };
    if (!ends_row) request_d.burst.placement.pad_after = '0;
  end

  assign advance = grant_i || (!request_q.valid && fault_q == FaultNone);
  assign ready_o = advance && (!cutting_q || ends_row);

  always_ff @(posedge clk_i) begin
    if (advance) begin
      cutting_q <= valid_i || !ready_o;
      rest_q <= rest_d;
      request_q <= request_d;
      fault_q <= fault_d;
    end
    if (!rst_ni) {cutting_q, request_q.valid, fault_q} <= {2'b00, FaultNone};
  end

  assign busy_o = cutting_q || request_q.valid || fault_q != FaultNone;
  assign fault_o = fault_q;
  assign request_o = request_q;

`ifndef SYNTHESIS
  GrantFollowsRequest_A: assert property (@(posedge clk_i) disable iff (!rst_ni) grant_i -> request_o.valid);
  StaysInItsPage_A: assert property (@(posedge clk_i) disable iff (!rst_ni) request_o.valid ->
      32'(request_o.address) % PageBeats + 32'(request_o.burst.beats) <= PageBeats);
  KeepsTheBurstLimit_A: assert property (@(posedge clk_i) disable iff (!rst_ni) request_o.valid ->
      32'(request_o.burst.beats) <= MaxBurstBeats);
`endif
endmodule
