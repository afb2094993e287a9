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
  // The ports, as structs

  localparam logic [1:0] Okay = 2'b00, Incrementing = 2'b01;

  axi_lite_request_t   host_request;
  axi_lite_response_t  host_response;
  axi_read_request_t   read_request;
  axi_read_response_t  read_response;
  axi_write_request_t  write_request;
  axi_write_response_t write_response;

  assign host_request = '{
          aw_valid: s_axi_awvalid,
          aw_address: s_axi_awaddr,
          w_valid: s_axi_wvalid,
          w_data: s_axi_wdata,
          w_strobe: s_axi_wstrb,
          b_ready: s_axi_bready,
          ar_valid: s_axi_arvalid,
          ar_address: s_axi_araddr,
          r_ready: s_axi_rready
      };
  assign {s_axi_awready, s_axi_bvalid, s_axi_arready, s_axi_rvalid, s_axi_rdata} = host_response;
  assign {s_axi_wready, s_axi_bresp, s_axi_rresp} = {host_response.write_ready, Okay, Okay};

  assign {m_axi_arvalid, m_axi_araddr, m_axi_arlen, m_axi_rready} = read_request;
  assign read_response = '{m_axi_arready, m_axi_rvalid, m_axi_rresp != Okay, m_axi_rdata};

  assign {m_axi_awvalid, m_axi_awaddr, m_axi_awlen, m_axi_wvalid, m_axi_wlast, m_axi_wstrb, m_axi_wdata} =
      write_request;
  assign write_response = '{m_axi_awready, m_axi_wready, m_axi_bvalid, m_axi_bresp != Okay};

  // Every burst is full width and has ID 0, so bursts end in order.
  assign {m_axi_awid, m_axi_awsize, m_axi_awburst} = {1'b0, 3'(LogBusBytes), Incrementing};
  assign {m_axi_arid, m_axi_arsize, m_axi_arburst} = {1'b0, 3'(LogBusBytes), Incrementing};
  assign {m_axi_awcache, m_axi_awprot} = {m_axi_arcache, m_axi_arprot};
  assign m_axi_bready = 1'b1;

  logic unused_inputs;
  assign unused_inputs = ^{m_axi_bid, m_axi_rid, m_axi_rlast};

  // The host's side

  launch_t   settings;
  progress_t progress;
  status_t   modules  [Units];
  counter_t  counter;
  count_t    count;
  logic start, reset, launch, halt, core_rst_n, counter_read;

  vta_registers u_registers (
      .clk_i,
      .rst_ni,
      .axi_i         (host_request),
      .axi_o         (host_response),
      .launch_o      (settings),
      .cache_o       (m_axi_arcache),
      .protection_o  (m_axi_arprot),
      .start_o       (start),
      .reset_o       (reset),
      .interrupt_o,
      .progress_i    (progress),
      .modules_i     (modules),
      .counter_read_o(counter_read),
      .counter_o     (counter),
      .count_i       (count)
  );

  burst_request_t requests[Units], fetch_request;
  burst_response_t responses[Units], fetch_response;
  logic [Readers-1:0] piece_valid;
  logic fetch_finished, fetch_active, reads_idle, read_error, write_error;
  fault_e fetch_obstacle;
  numbered_insn_t insn;

  vta_control u_control (
      .clk_i,
      .rst_ni,
      .start_i         (start),
      .reset_i         (reset),
      .progress_o      (progress),
      .launch_o        (launch),
      .halt_o          (halt),
      .core_rst_no     (core_rst_n),
      .modules_i       (modules),
      .fetch_finished_i(fetch_finished),
      .fetch_active_i  (fetch_active),
      .fetch_obstacle_i(fetch_obstacle),
      .fetch_index_i   (insn.index),
      .bus_idle_i      (reads_idle && !responses[UnitStore].in_flight),
      .read_error_i    (read_error ? piece_valid : '0),
      .write_error_i   (write_error)
  );

  piece_t piece;
  acc_access_t out_read;
  logic gemm_step, alu_step;

  vta_counters u_counters (
      .clk_i,
      .clear_i      (launch || !rst_ni),
      .running_i    (progress.running),
      .activities_i ({modules[2].activity, modules[1].activity, modules[0].activity}),
      .piece_valid_i(piece_valid[ReaderLoad] || piece_valid[ReaderCompute]),
      .piece_i      (piece),
      .out_read_i   (out_read.valid),
      .gemm_step_i  (gemm_step),
      .alu_step_i   (alu_step),
      .read_i       (counter_read),
      .counter_i    (counter),
      .count_o      (count)
  );

  // Fetch and the modules

  logic [Units-1:0] dispatch, room;

  vta_fetch u_fetch (
      .clk_i,
      .rst_ni       (core_rst_n),
      .launch_i     (settings),
      .start_i      (launch),
      .finished_o   (fetch_finished),
      .active_o     (fetch_active),
      .obstacle_o   (fetch_obstacle),
      .port_o       (fetch_request),
      .port_i       (fetch_response),
      .piece_valid_i(piece_valid[ReaderFetch]),
      .piece_i      (piece),
      .dispatch_o   (dispatch),
      .room_i       (room),
      .insn_o       (insn)
  );

  out_planes_t out_planes;
  logic out_interleaved;

  vta_modules u_modules (
      .clk_i,
      .rst_ni           (core_rst_n),
      .launch_i         (launch),
      .window_bytes_i   (settings.window_bytes),
      .status_o         (modules),
      .gemm_step_o      (gemm_step),
      .alu_step_o       (alu_step),
      .dispatch_i       (dispatch),
      .room_o           (room),
      .insn_i           (insn),
      .ports_o          (requests),
      .ports_i          (responses),
      .load_piece_i     (piece_valid[ReaderLoad]),
      .compute_piece_i  (piece_valid[ReaderCompute]),
      .piece_i          (piece),
      .out_read_i       (out_read),
      .out_o            (out_planes),
      .out_interleaved_o(out_interleaved)
  );

  // DRAM's side

  vta_read_port u_read_port (
      .clk_i,
      .rst_ni            (core_rst_n),
      .base_page_i       (settings.base_page),
      .read_ahead_beats_i(settings.read_ahead_beats),
      .launch_i          (launch),
      .halt_i            (halt),
      .idle_o            (reads_idle),
      .error_o           (read_error),
      .requests_i        ({requests[UnitLoad], fetch_request, requests[UnitCompute]}),
      .responses_o       ({responses[UnitLoad], fetch_response, responses[UnitCompute]}),
      .piece_valid_o     (piece_valid),
      .piece_o           (piece),
      .axi_o             (read_request),
      .axi_i             (read_response)
  );

  vta_write_port u_write_port (
      .clk_i,
      .rst_ni       (core_rst_n),
      .base_page_i  (settings.base_page),
      .interleaved_i(out_interleaved),
      .halt_i       (halt),
      .error_o      (write_error),
      .request_i    (requests[UnitStore]),
      .response_o   (responses[UnitStore]),
      .out_read_o   (out_read),
      .out_planes_i (out_planes),
      .axi_o        (write_request),
      .axi_i        (write_response)
  );
endmodule
