// Walks the rectangle of a LOAD or STORE, and asks for one burst a cycle from the third cycle after start_i.
// A row of the border above or below is a burst with no beats. transfer_i must hold until busy_o falls.
module vta_transfer
  import vta_isa_pkg::*;
  import vta_pkg::*;
#(
    parameter memories_t Served = '0
) (
    input logic clk_i,
    input logic rst_ni,

    input  address_t  window_bytes_i,
    input  logic      start_i,
    input  transfer_t transfer_i,
    output logic      busy_o,
    output fault_e    fault_o,

    output burst_request_t request_o,
    input  logic           grant_i
);
  localparam bit Pads = Served != StoreMemories;
  localparam bit Escapes = Served >> MemEscape != '0;

  // In bytes. It holds the end of the first row that is out of range.
  typedef logic [max($bits(transfer_i.sram_base), 17)+LogLargestElement:0] cursor_t;

  // Each of these picks among a few constants, where a shift by a variable would take a barrel shifter.
  function automatic address_t dram_bytes(logic [31:0] elements, memories_t memory);
    dram_bytes = '0;
    for (int each = 0; each < Memories; each++) begin
      if (Served[each] && memory[each]) dram_bytes |= address_t'(elements) << LogElementBytes[each];
    end
  endfunction

  function automatic cursor_t buffer_bytes(cursor_t rows, memories_t memory);
    buffer_bytes = '0;
    for (int each = 0; each < Memories; each++) begin
      if (Served[each] && memory[each]) buffer_bytes |= rows << LogRowBytes[each];
    end
  endfunction

  function automatic cursor_t capacity_bytes(memories_t memory);
    capacity_bytes = '0;
    for (int each = 0; each < Memories; each++) begin
      if (Served[each] && memory[each]) capacity_bytes |= cursor_t'(1) << LogBufferBytes[each];
    end
  endfunction

  function automatic logic [4:0] both(logic [3:0] pad_before, logic [3:0] pad_after);
    return 5'(pad_before) + 5'(pad_after);
  endfunction

  // An escaped memory id lies where the padding would.
  transfer_t transfer;
  decoded_memory_t decoded;
  memories_t memory;

  always_comb begin
    decoded = memory_of(transfer_i);
    memory = (memories_t'(1) << decoded.memory) & Served;
    transfer = transfer_i;
    if (!Pads || (Escapes && transfer_i.memory == MemEscape)) begin
      {transfer.y_pad_before, transfer.y_pad_after, transfer.x_pad_before, transfer.x_pad_after} = '0;
    end
  end

  typedef struct packed {
    memory_e     memory;
    memories_t   one_hot;
    logic [16:0] width;
    row_bytes_t  row_bytes;
    row_bytes_t  stride_bytes;
  } shape_t;

  typedef struct packed {
    logic [16:0] rows_left;
    logic [3:0]  rows_above;
    address_t    address;
    cursor_t     cursor;
  } place_t;

  shape_t shape_d, shape_q;
  place_t place_d, place_q;
  row_t row;
  logic walking_d, walking_q, row_ready, cutting, has_rows;

  assign shape_d = '{
          memory: decoded.memory,
          one_hot: memory,
          width: 17'(transfer.x_size) + 17'(both(transfer.x_pad_before, transfer.x_pad_after)),
          row_bytes: row_bytes_t'(dram_bytes(32'(transfer.x_size), memory)),
          stride_bytes: row_bytes_t'(dram_bytes(32'(transfer.x_stride), memory))
      };
  assign has_rows = transfer.x_size != '0 && {transfer.y_pad_before, transfer.y_size, transfer.y_pad_after} != '0;

  always_comb begin
    row.has_data = !Pads || (place_q.rows_above == '0 &&
        (place_q.rows_left[16:4] != '0 || place_q.rows_left[3:0] > transfer.y_pad_after));
    row.address = place_q.address;
    row.bytes = shape_q.row_bytes;
    row.placement = '{
        memory: shape_q.memory,
        position: position_t'(place_q.cursor),
        pad_before: row.has_data ? 17'(transfer.x_pad_before) : shape_q.width,
        pad_after: row.has_data ? transfer.x_pad_after : '0
    };
  end

  // While idle the registers follow the instruction, so that start_i has only one to set.
  always_comb begin
    place_d = place_q;
    if (!walking_q) begin
      walking_d = start_i && has_rows;
      place_d = '{
          rows_left: 17'(transfer.y_size) + 17'(both(transfer.y_pad_before, transfer.y_pad_after)),
          rows_above: transfer.y_pad_before,
          address: dram_bytes(transfer.dram_base, memory),
          cursor: buffer_bytes(cursor_t'(transfer.sram_base), memory)
      };
    end else begin
      walking_d = !row_ready || place_q.rows_left != 17'd1;
      place_d.rows_left = place_q.rows_left - 1'b1;
      place_d.cursor = place_q.cursor + cursor_t'(dram_bytes(32'(shape_q.width), shape_q.one_hot));
      if (place_q.rows_above != '0) place_d.rows_above = place_q.rows_above - 1'b1;
      else place_d.address = place_q.address + address_t'(shape_q.stride_bytes);
    end
  end

  always_ff @(posedge clk_i) begin
    walking_q <= rst_ni && walking_d;
    if (!busy_o) shape_q <= shape_d;
    if (walking_q ? row_ready : !cutting) place_q <= place_d;
  end

  vta_bursts u_bursts (
      .clk_i,
      .rst_ni,
      .window_bytes_i,
      .valid_i      (walking_q),
      .ready_o      (row_ready),
      .row_i        (row),
      .past_buffer_i(place_q.cursor > capacity_bytes(shape_q.one_hot)),
      .busy_o       (cutting),
      .fault_o,
      .request_o,
      .grant_i
  );

  assign busy_o = walking_q || cutting;

  logic unused_fields;
  assign unused_fields = ^{transfer, decoded};

`ifndef SYNTHESIS
  StartsWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) start_i -> !busy_o);
`endif
endmodule
