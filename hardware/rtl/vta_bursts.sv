// Cuts a transfer into bursts, one a cycle from the third cycle after start_i. Padding travels with the data
// that it precedes. A row that leaves its buffer or the window is never offered: it raises a fault.
module vta_bursts
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter bit Pads = 1'b1
) (
    input logic clk_i,
    input logic rst_ni,

    input  address_t  window_bytes_i,
    input  logic      start_i,
    input  transfer_t transfer_i,
    input  geometry_t geometry_i,
    output logic      busy_o,
    output fault_e    fault_o,

    output logic     valid_o,
    input  logic     ready_i,
    output address_t address_o,
    output burst_t   burst_o
);
  // Counts elements. It holds the end of the first row that is out of range.
  typedef logic [max($bits(transfer_i.sram_base), 22):0] elements_t;
  typedef logic [15+LogLargestElement:0] row_bytes_t;
  typedef logic [LogPageBytes:0] burst_bytes_t;

  typedef enum logic [1:0] {
    Idle,
    Measure,
    FirstRow,
    Offer
  } state_e;

  state_e    state_q;
  transfer_t transfer_q;
  geometry_t geometry_q;
  memory_e   memory_q;
  logic [16:0] width_q;

  // An escaped memory id lies where the padding would.
  transfer_t       transfer_d;
  decoded_memory_t decoded;

  always_comb begin
    decoded = memory_of(transfer_i);
    transfer_d = transfer_i;
    if (HasPackedWeights && transfer_i.memory == MemEscape) begin
      {transfer_d.y_pad_before, transfer_d.y_pad_after, transfer_d.x_pad_before, transfer_d.x_pad_after} = '0;
    end
  end

  // The rectangle
  elements_t above_q, below_q;
  row_bytes_t row_bytes_q, stride_bytes_q;
  logic [15:0] rows_left_q;
  logic        border_left_q;  // padding follows the last row
  address_t    next_row_q;

  // The row on offer, less the bursts that have gone
  elements_t row_end_q;
  address_t address_q;
  row_bytes_t bytes_left_q;
  position_t start_q, data_q;
  logic past_buffer_q, past_window_q;

  // The next burst ends at the burst limit, the page's end or the row's end, whichever is first.
  burst_bytes_t to_limit, to_page, room, bytes;
  beat_offset_t offset;
  logic ends_row, next_row;

  always_comb begin
    offset = beat_offset_t'(address_q);
    to_limit = burst_bytes_t'(MaxBurstBytes) - burst_bytes_t'(offset);
    to_page = burst_bytes_t'(PageBytes) - burst_bytes_t'(address_q[LogPageBytes-1:0]);
    room = to_page < to_limit ? to_page : to_limit;
    ends_row = bytes_left_q <= row_bytes_t'(room);
    bytes = ends_row ? burst_bytes_t'(bytes_left_q) : room;
  end

  assign address_o = address_q;
  assign burst_o = '{
          memory: memory_q,
          log_element_bytes: geometry_q.log_element_bytes,
          log_piece_bytes: geometry_q.log_piece_bytes,
          start: start_q,
          data: data_q,
          stop: data_q + position_t'(bytes),
          skew: offset - beat_offset_t'(data_q),
          beats: bytes_left_q == '0 ? '0 :
              9'((burst_bytes_t'(offset) + bytes + burst_bytes_t'(BusBytes - 1)) >> LogBusBytes)
      };

  always_comb begin
    if (state_q == Offer && past_buffer_q) fault_o = FaultIndexOutOfRange;
    else if (state_q == Offer && past_window_q) fault_o = FaultAddressOutOfRange;
    else fault_o = FaultNone;
  end

  assign busy_o   = state_q != Idle;
  assign valid_o  = state_q == Offer && !past_buffer_q && !past_window_q;
  assign next_row = state_q == FirstRow || (ready_i && ends_row);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) state_q <= Idle;
    else if (start_i && transfer_i.x_size != '0) state_q <= Measure;
    else if (state_q == Measure) state_q <= FirstRow;
    else if (next_row) state_q <= rows_left_q != '0 || border_left_q ? Offer : Idle;
  end

  // Four additions are not worth a DSP.
  function automatic elements_t elements_in_rows(logic [3:0] rows);
    elements_t sum;
    sum = '0;
    for (int place = 0; place < 4; place++) sum += rows[place] ? elements_t'(width_q) << place : '0;
    return sum;
  endfunction

  // The padding between the end of one row's data and the start of the next's, or the rectangle's corner.
  function automatic elements_t padding_before_next_row();
    elements_t closing, opening;
    closing = state_q == FirstRow ? above_q : elements_t'(transfer_q.x_pad_after);
    opening = rows_left_q == '0 ? below_q : elements_t'(transfer_q.x_pad_before);
    return Pads ? closing + opening : '0;
  endfunction

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      transfer_q <= transfer_d;
      memory_q <= decoded.memory;
      geometry_q <= geometry_i;
      width_q <= 17'(transfer_d.x_size) + 17'(transfer_d.x_pad_before) + 17'(transfer_d.x_pad_after);
    end

    if (state_q == Measure) begin
      above_q <= elements_in_rows(transfer_q.y_pad_before);
      below_q <= elements_in_rows(transfer_q.y_pad_after);
      row_bytes_q <= row_bytes_t'(transfer_q.x_size) << geometry_q.log_element_bytes;
      stride_bytes_q <= row_bytes_t'(transfer_q.x_stride) << geometry_q.log_element_bytes;
      next_row_q <= address_t'(transfer_q.dram_base) << geometry_q.log_element_bytes;
      row_end_q <= elements_t'(transfer_q.sram_base);
      rows_left_q <= transfer_q.y_size;
      border_left_q <= Pads && (transfer_q.y_pad_after != '0 ||
          (transfer_q.y_size == '0 ? transfer_q.y_pad_before : transfer_q.x_pad_after) != '0);
    end else if (next_row) begin : enter_row
      elements_t data_index, end_index;
      data_index = row_end_q + padding_before_next_row();
      end_index = data_index + (rows_left_q != '0 ? elements_t'(transfer_q.x_size) : '0);
      row_end_q <= end_index;
      start_q <= position_t'(row_end_q) << geometry_q.log_element_bytes;
      data_q <= position_t'(data_index) << geometry_q.log_element_bytes;
      address_q <= next_row_q;
      next_row_q <= next_row_q + address_t'(stride_bytes_q);
      if (rows_left_q != '0) begin
        rows_left_q <= rows_left_q - 1'b1;
        bytes_left_q <= row_bytes_q;
      end else begin
        border_left_q <= 1'b0;
        bytes_left_q <= '0;
      end
      past_buffer_q <= end_index > elements_t'(1) << geometry_q.log_depth;
      past_window_q <= rows_left_q != '0 && next_row_q + address_t'(row_bytes_q) > window_bytes_i;
    end else if (ready_i) begin
      start_q <= data_q + position_t'(room);
      data_q <= data_q + position_t'(room);
      address_q <= address_q + address_t'(room);
      bytes_left_q <= bytes_left_q - row_bytes_t'(room);
    end
  end

  logic unused_fields;
  assign unused_fields = ^{transfer_q, decoded};

`ifndef SYNTHESIS
  StartsWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) start_i |-> !busy_o);
  ReadyFollowsValid_A: assert property (@(posedge clk_i) disable iff (!rst_ni) ready_i |-> valid_o);
`endif
endmodule
