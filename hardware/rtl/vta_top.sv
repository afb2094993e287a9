// The accelerator: an AXI4 master for DRAM, AXI4-Lite registers and a level interrupt, on one clock with a
// synchronous reset. The ports have the names that vendor tools recognise.
module vta_top
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input  logic clk_i,
    input  logic rst_ni,
    output logic interrupt_o,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  register_t   s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    output logic [ 1:0] s_axi_bresp,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  register_t   s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,

    output logic                m_axi_awvalid,
    input  logic                m_axi_awready,
    output logic                m_axi_awid,
    output logic [        63:0] m_axi_awaddr,
    output logic [         7:0] m_axi_awlen,
    output logic [         2:0] m_axi_awsize,
    output logic [         1:0] m_axi_awburst,
    output logic [         3:0] m_axi_awcache,
    output logic [         2:0] m_axi_awprot,
    output logic                m_axi_wvalid,
    input  logic                m_axi_wready,
    output beat_t               m_axi_wdata,
    output logic [BusBytes-1:0] m_axi_wstrb,
    output logic                m_axi_wlast,
    input  logic                m_axi_bvalid,
    output logic                m_axi_bready,
    input  logic                m_axi_bid,
    input  logic [         1:0] m_axi_bresp,
    output logic                m_axi_arvalid,
    input  logic                m_axi_arready,
    output logic                m_axi_arid,
    output logic [        63:0] m_axi_araddr,
    output logic [         7:0] m_axi_arlen,
    output logic [         2:0] m_axi_arsize,
    output logic [         1:0] m_axi_arburst,
    output logic [         3:0] m_axi_arcache,
    output logic [         2:0] m_axi_arprot,
    input  logic                m_axi_rvalid,
    output logic                m_axi_rready,
    input  logic                m_axi_rid,
    input  beat_t               m_axi_rdata,
    input  logic [         1:0] m_axi_rresp,
    input  logic                m_axi_rlast
);
  localparam logic [1:0] Okay = 2'b00, Incrementing = 2'b01;

  // Every burst is full width and has ID 0, so bursts end in order.
  assign {m_axi_awid, m_axi_awsize, m_axi_awburst} = {1'b0, 3'(LogBusBytes), Incrementing};
  assign {m_axi_arid, m_axi_arsize, m_axi_arburst} = {1'b0, 3'(LogBusBytes), Incrementing};
  assign {m_axi_awcache, m_axi_awprot} = {m_axi_arcache, m_axi_arprot};
  assign m_axi_bready = 1'b1;
  assign {s_axi_bresp, s_axi_rresp} = {Okay, Okay};
  assign s_axi_wready = s_axi_awready;

  logic unused_inputs;
  assign unused_inputs = ^{m_axi_bid, m_axi_rid, m_axi_rlast};

  // The host's side

  launch_t settings;
  logic start, reset, launch, running, done, resetting, halt, core_rst_n;
  fault_e      fault;
  insn_index_t fault_index;
  status_t     modules     [Units];
  logic        counter_read;
  counter_t    counter;
  count_t      count;

  vta_registers u_registers (
      .clk_i,
      .rst_ni,
      .aw_valid_i    (s_axi_awvalid),
      .aw_address_i  (s_axi_awaddr),
      .w_valid_i     (s_axi_wvalid),
      .w_data_i      (s_axi_wdata),
      .w_strobe_i    (s_axi_wstrb),
      .write_ready_o (s_axi_awready),
      .b_valid_o     (s_axi_bvalid),
      .b_ready_i     (s_axi_bready),
      .ar_valid_i    (s_axi_arvalid),
      .ar_ready_o    (s_axi_arready),
      .ar_address_i  (s_axi_araddr),
      .r_valid_o     (s_axi_rvalid),
      .r_ready_i     (s_axi_rready),
      .r_data_o      (s_axi_rdata),
      .launch_o      (settings),
      .cache_o       (m_axi_arcache),
      .protection_o  (m_axi_arprot),
      .start_o       (start),
      .reset_o       (reset),
      .interrupt_o,
      .running_i     (running),
      .done_i        (done),
      .resetting_i   (resetting),
      .fault_i       (fault),
      .fault_index_i (fault_index),
      .modules_i     (modules),
      .counter_read_o(counter_read),
      .counter_o     (counter),
      .count_i       (count)
  );

  logic fetch_finished, fetch_active, reads_idle, writing, read_error, write_error;
  fault_e      fetch_obstacle;
  insn_index_t insn_index;
  reader_e     error_reader;

  vta_control u_control (
      .clk_i,
      .rst_ni,
      .start_i         (start),
      .reset_i         (reset),
      .running_o       (running),
      .done_o          (done),
      .resetting_o     (resetting),
      .fault_o         (fault),
      .fault_index_o   (fault_index),
      .launch_o        (launch),
      .halt_o          (halt),
      .core_rst_no     (core_rst_n),
      .modules_i       (modules),
      .fetch_finished_i(fetch_finished),
      .fetch_active_i  (fetch_active),
      .fetch_obstacle_i(fetch_obstacle),
      .fetch_index_i   (insn_index),
      .bus_idle_i      (reads_idle && !writing),
      .read_error_i    (read_error),
      .error_reader_i  (error_reader),
      .write_error_i   (write_error)
  );

  logic [Readers-1:0] piece_valid;
  piece_t piece;
  beat_t beat;
  logic out_read, gemm_step, alu_step;

  vta_counters u_counters (
      .clk_i,
      .clear_i      (launch || !rst_ni),
      .running_i    (running),
      .activities_i ({modules[2].activity, modules[1].activity, modules[0].activity}),
      .piece_valid_i(piece_valid[ReaderLoad] || piece_valid[ReaderCompute]),
      .piece_i      (piece),
      .out_read_i   (out_read),
      .gemm_step_i  (gemm_step),
      .alu_step_i   (alu_step),
      .read_i       (counter_read),
      .counter_i    (counter),
      .count_o      (count)
  );

  // Fetch and the modules

  logic [Readers-1:0] read_request, read_grant, reading;
  address_t read_addresses[Readers];
  burst_t   read_bursts   [Readers];
  logic [Units-1:0] dispatch, room;
  insn_t insn;

  vta_fetch u_fetch (
      .clk_i,
      .rst_ni       (core_rst_n),
      .launch_i     (settings),
      .start_i      (launch),
      .finished_o   (fetch_finished),
      .active_o     (fetch_active),
      .obstacle_o   (fetch_obstacle),
      .request_o    (read_request[ReaderFetch]),
      .grant_i      (read_grant[ReaderFetch]),
      .address_o    (read_addresses[ReaderFetch]),
      .burst_o      (read_bursts[ReaderFetch]),
      .in_flight_i  (reading[ReaderFetch]),
      .piece_valid_i(piece_valid[ReaderFetch]),
      .piece_i      (piece),
      .beat_i       (beat),
      .dispatch_o   (dispatch),
      .room_i       (room),
      .insn_o       (insn),
      .index_o      (insn_index)
  );

  logic [Units-1:0] request;
  address_t addresses[Units];
  burst_t bursts[Units];
  logic write_grant;
  acc_row_t out_row;
  out_planes_t out_planes;

  vta_modules u_modules (
      .clk_i,
      .rst_ni         (core_rst_n),
      .launch_i       (launch),
      .window_bytes_i (settings.window_bytes),
      .status_o       (modules),
      .gemm_step_o    (gemm_step),
      .alu_step_o     (alu_step),
      .dispatch_i     (dispatch),
      .room_o         (room),
      .insn_i         (insn),
      .index_i        (insn_index),
      .request_o      (request),
      .grant_i        ({write_grant, read_grant[ReaderCompute], read_grant[ReaderLoad]}),
      .address_o      (addresses),
      .burst_o        (bursts),
      .in_flight_i    ({writing, reading[ReaderCompute], reading[ReaderLoad]}),
      .load_piece_i   (piece_valid[ReaderLoad]),
      .compute_piece_i(piece_valid[ReaderCompute]),
      .piece_i        (piece),
      .beat_i         (beat),
      .out_read_i     (out_read),
      .out_row_i      (out_row),
      .out_o          (out_planes)
  );

  // DRAM's side

  assign read_request[ReaderLoad] = request[UnitLoad];
  assign read_addresses[ReaderLoad] = addresses[UnitLoad];
  assign read_bursts[ReaderLoad] = bursts[UnitLoad];
  assign read_request[ReaderCompute] = request[UnitCompute];
  assign read_addresses[ReaderCompute] = addresses[UnitCompute];
  assign read_bursts[ReaderCompute] = bursts[UnitCompute];

  vta_read_port u_read_port (
      .clk_i,
      .rst_ni            (core_rst_n),
      .base_page_i       (settings.base_page),
      .read_ahead_beats_i(settings.read_ahead_beats),
      .halt_i            (halt),
      .idle_o            (reads_idle),
      .error_o           (read_error),
      .error_reader_o    (error_reader),
      .request_i         (read_request),
      .grant_o           (read_grant),
      .address_i         (read_addresses),
      .burst_i           (read_bursts),
      .in_flight_o       (reading),
      .piece_valid_o     (piece_valid),
      .piece_o           (piece),
      .beat_o            (beat),
      .ar_valid_o        (m_axi_arvalid),
      .ar_ready_i        (m_axi_arready),
      .ar_o              ({m_axi_araddr, m_axi_arlen}),
      .r_valid_i         (m_axi_rvalid),
      .r_ready_o         (m_axi_rready),
      .r_data_i          (m_axi_rdata),
      .r_error_i         (m_axi_rresp != Okay)
  );

  vta_write_port u_write_port (
      .clk_i,
      .rst_ni       (core_rst_n),
      .base_page_i  (settings.base_page),
      .halt_i       (halt),
      .error_o      (write_error),
      .request_i    (request[UnitStore]),
      .grant_o      (write_grant),
      .address_i    (addresses[UnitStore]),
      .burst_i      (bursts[UnitStore]),
      .in_flight_o  (writing),
      .out_read_o   (out_read),
      .out_row_o    (out_row),
      .out_planes_i (out_planes),
      .aw_valid_o   (m_axi_awvalid),
      .aw_ready_i   (m_axi_awready),
      .aw_o         ({m_axi_awaddr, m_axi_awlen}),
      .w_valid_o    (m_axi_wvalid),
      .w_ready_i    (m_axi_wready),
      .w_data_o     (m_axi_wdata),
      .w_strobe_o   (m_axi_wstrb),
      .w_last_o     (m_axi_wlast),
      .b_valid_i    (m_axi_bvalid),
      .b_error_i    (m_axi_bresp != Okay)
  );
endmodule
