// The types that the modules exchange. vta_isa_pkg, which is generated for each config, holds the sizes
// and the instruction formats.
package vta_pkg;
  import vta_isa_pkg::*;

  function automatic int max(int a, int b);
    return a > b ? a : b;
  endfunction

  localparam int Batch = 1 << LogBatch;
  localparam int BlockIn = 1 << LogBlockIn;
  localparam int BlockOut = 1 << LogBlockOut;
  localparam int Lanes = Batch * BlockOut;
  localparam int BusBytes = 1 << LogBusBytes;
  localparam int LogPageBytes = $clog2(PageBytes);

  localparam bit HasTable = HasLookup || HasInterpolate;
  localparam bit HasRescaling = HasRequantize || HasInterpolate;

  // Buffers

  typedef logic signed [7:0] operand_t;
  typedef logic signed [31:0] sum_t;
  typedef logic [BlockIn-1:0][7:0] vector_t;
  typedef vector_t [Batch-1:0] inp_element_t;
  typedef vector_t [BlockOut-1:0] wgt_element_t;
  typedef logic [Lanes-1:0][31:0] acc_element_t;
  typedef logic [Lanes-1:0][7:0] out_element_t;

  // What STORE can see of an ACC element: byte 0 of each lane and, with wide_store, byte 1.
  typedef struct packed {
    out_element_t high;
    out_element_t low;
  } out_planes_t;

  // An element of TABLE, as INTERPOLATE reads it.
  typedef struct packed {
    logic [15:0] slope;
    logic [15:0] value;
  } segment_t;

  typedef logic [LogUopDepth-1:0] uop_row_t;
  typedef logic [LogInpDepth-1:0] inp_row_t;
  typedef logic [LogWgtDepth-1:0] wgt_row_t;
  typedef logic [LogAccDepth-1:0] acc_row_t;
  typedef logic [LogTableDepth-1:0] table_row_t;

  // The array

  // A dot product's terms are added in groups, and then the groups.
  localparam int GroupSize = 1 << (LogBlockIn + 1) / 2;
  localparam int Groups = BlockIn / GroupSize;
  localparam int DotBits = 16 + LogBlockIn;

  // Two products share a multiplier. Weights are raised, so that two can lie side by side in one operand, and
  // so are products, so that the low one borrows nothing from the high one.
  localparam int WeightRaise = 1 << 7;
  localparam int ProductRaise = 1 << 15;
  // The multiple of WeightRaise that undoes both in a dot product.
  typedef logic [DotBits-$clog2(WeightRaise)-1:0] correction_t;

  // Transfers

  localparam int LogLargestElement = max(max(LogWgtBytes, LogInpBytes), max(LogAccBytes, LogInsnBytes));
  localparam int LogLargestBuffer = max(
      max(LogWgtBytes + LogWgtDepth, LogInpBytes + LogInpDepth),
      max(LogAccBytes + LogAccDepth, max(LogUopBytes + LogUopDepth, LogPageBytes))
  );

  // In bytes from the start of the window. No field can overflow it.
  typedef logic [max(LogLargestWindow, 32 + LogLargestElement):0] address_t;
  // In bytes from the start of a buffer, at the size that its elements have in DRAM.
  typedef logic [LogLargestBuffer:0] position_t;
  typedef logic [LogBusBytes-1:0] beat_offset_t;
  typedef logic [8*BusBytes-1:0] beat_t;
  typedef logic [3:0] log_bytes_t;

  // A LOAD's or STORE's memory, whether its id is escaped or not.
  function automatic decoded_memory_t memory_of(escaped_transfer_t transfer);
    logic unused_fields;
    unused_fields = ^transfer;
    return decode_memory(transfer.memory, transfer.submemory);
  endfunction

  // How one memory's elements move.
  typedef struct packed {
    log_bytes_t log_element_bytes;
    log_bytes_t log_piece_bytes;
    logic [4:0] log_depth;
  } geometry_t;

  function automatic geometry_t geometry(int log_element_bytes, int log_banks, int log_depth);
    int log_row_bytes;
    log_row_bytes = log_element_bytes + log_banks;
    return '{
        log_element_bytes: log_bytes_t'(log_element_bytes),
        log_piece_bytes: log_bytes_t'(log_row_bytes < LogBusBytes ? log_row_bytes : LogBusBytes),
        log_depth: 5'(log_depth & 31)
    };
  endfunction

  localparam geometry_t UopGeometry = geometry(LogUopBytes, LogUopBanks, LogUopDepth);
  localparam geometry_t WgtGeometry = geometry(LogWgtBytes, LogWgtBanks, LogWgtDepth);
  localparam geometry_t Wgt4bitGeometry = geometry(LogWgtBytes - 1, LogWgtBanks, LogWgtDepth);
  localparam geometry_t InpGeometry = geometry(LogInpBytes, LogInpBanks, LogInpDepth);
  localparam geometry_t AccGeometry = geometry(LogAccBytes, 0, LogAccDepth);
  localparam geometry_t OutGeometry = geometry(LogOutBytes, 0, LogAccDepth);
  localparam geometry_t TableGeometry = geometry(LogTableBytes, 0, LogTableDepth);
  localparam geometry_t InsnGeometry = geometry(LogInsnBytes, 0, $clog2(FetchInstructions));

  // What one burst does to a buffer: it pads from `start` to `data`, and copies from `data` to `stop`.
  typedef struct packed {
    memory_e      memory;
    log_bytes_t   log_element_bytes;
    log_bytes_t   log_piece_bytes;
    position_t    start;
    position_t    data;
    position_t    stop;
    beat_offset_t skew;   // added to a position, gives its offset in the beat
    logic [8:0]   beats;  // none, if it only pads
  } burst_t;

  // The clients of the read port, by falling priority.
  localparam int Readers = 3;
  typedef enum logic [1:0] {
    ReaderCompute,
    ReaderFetch,
    ReaderLoad
  } reader_e;

  // What reaches a buffer in one cycle: a part of a beat, or one element of padding.
  typedef struct packed {
    memory_e              memory;
    logic                 padding;
    position_t            position;
    beat_offset_t         offset;
    logic [LogBusBytes:0] bytes;
  } piece_t;

  typedef struct packed {
    logic [63:0] address;
    logic [7:0]  length;
  } axi_request_t;

  function automatic axi_request_t axi_request(logic [63:LogPageBytes] base_page, address_t address,
                                               logic [8:0] beats);
    return '{
        address: {base_page, LogPageBytes'(0)} + (64'(address) & ~(64'(BusBytes) - 1)),
        length: 8'(beats - 1'b1)
    };
  endfunction

  // Steps

  // Wide enough to hold the first index that is out of range.
  typedef logic [max(max(LogAccDepth, LogInpDepth), LogWgtDepth + LogBlockIn) + 1:0] index_t;

  typedef struct packed {
    index_t dst;
    index_t src;
    index_t wgt;  // counts vectors in depthwise mode
  } indices_t;

  // What an instruction's steps do, whichever format it came in.
  typedef struct packed {
    logic        alu;
    logic        reset;
    logic        depthwise;
    logic        overwrite;
    alu_op_e     operation;
    logic [1:0]  source_rows;
    logic [15:0] imm;
  } mode_t;

  // Modules

  typedef logic [31:0] insn_index_t;

  typedef struct packed {
    logic prev;
    logic next;
  } neighbours_t;

  typedef struct packed {
    neighbours_t can_pop;
    neighbours_t can_push;
  } token_state_t;

  typedef struct packed {
    neighbours_t pop;
    neighbours_t push;
  } token_moves_t;

  typedef struct packed {
    activity_e   activity;     // in the cycle before
    logic        idle;         // nothing queued, held or in flight
    logic        holding;
    fault_e      fault;
    insn_index_t instruction;  // the one held, or else the last
  } status_t;

  // The host's description of a launch.
  typedef struct packed {
    logic [63:LogPageBytes] base_page;
    address_t               window_bytes;
    logic [31:0]            first_instruction;  // its address over the size of an instruction
    insn_index_t            instruction_count;
    logic [15:0]            read_ahead_beats;
  } launch_t;

  typedef logic [47:0] count_t;
endpackage
