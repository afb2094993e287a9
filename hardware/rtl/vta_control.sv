// The life of a launch: start, done, fault and soft reset. A fault or a reset first lets the bursts in flight
// end, so the bus never sees a broken transaction. After a fault only a reset lets the next launch start.
module vta_control
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic      start_i,
    input  logic      reset_i,
    output progress_t progress_o,

    output logic launch_o,
    output logic halt_o,
    output logic core_rst_no,

    input status_t                   modules_i       [Units],
    input logic                      fetch_finished_i,
    input logic                      fetch_active_i,
    input fault_e                    fetch_obstacle_i,
    input insn_index_t               fetch_index_i,
    input logic                      bus_idle_i,
    input logic        [Readers-1:0] read_error_i,
    input logic                      write_error_i
);
  // An instruction takes three cycles to cross an empty queue, and nothing else moves unseen for longer.
  localparam int StuckCycles = 6;

  logic all_idle, moving;
  logic [StuckCycles-1:0] still_q;

  always_comb begin
    all_idle = fetch_finished_i && !fetch_active_i;
    moving   = fetch_active_i;
    for (int unit = 0; unit < Units; unit++) begin
      all_idle &= modules_i[unit].idle;
      moving |= modules_i[unit].activity == ActivityBusy || modules_i[unit].activity == ActivityMemory ||
          modules_i[unit].activity == ActivityOperands;
    end
  end

  function automatic logic is_behind(unit_e unit, unit_e other);
    return modules_i[unit].holding &&
        (!modules_i[other].holding || modules_i[unit].instruction < modules_i[other].instruction);
  endfunction

  unit_e first_held_q;

  always_ff @(posedge clk_i) begin
    if (still_q[0]) begin
      if (is_behind(UnitLoad, UnitCompute) && is_behind(UnitLoad, UnitStore)) first_held_q <= UnitLoad;
      else first_held_q <= is_behind(UnitCompute, UnitStore) ? UnitCompute : UnitStore;
    end
  end

  // The fault of this cycle, if any, and whose instruction to report. After a bus error the module may hold
  // a later one than that whose burst failed.
  fault_e fault;
  unit_e  culprit;
  logic   blames_fetch;

  always_comb begin
    fault = FaultNone;
    culprit = first_held_q;
    blames_fetch = fetch_obstacle_i != FaultNone;
    if (&still_q) fault = blames_fetch ? fetch_obstacle_i : FaultDeadlock;
    if (read_error_i != '0 || write_error_i) begin
      fault = FaultBusError;
      culprit = write_error_i ? UnitStore : read_error_i[ReaderLoad] ? UnitLoad : UnitCompute;
      blames_fetch = !write_error_i && read_error_i[ReaderFetch];
    end
    for (int unit = 0; unit < Units; unit++) begin
      if (modules_i[unit].fault != FaultNone) {fault, culprit, blames_fetch} = {modules_i[unit].fault, 2'(unit), 1'b0};
    end
  end

  progress_t progress_d, progress_q;
  logic halt_q, core_rst_nq;

  assign launch_o = start_i && !progress_q.running && !halt_q;

  always_comb begin
    progress_d = progress_q;
    progress_d.resetting |= reset_i;
    if (launch_o) {progress_d.running, progress_d.done} = 2'b10;
    else if (progress_q.running && (progress_q.fault == FaultNone ? all_idle : bus_idle_i)) begin
      {progress_d.running, progress_d.done} = 2'b01;
    end
    if (progress_q.running && !halt_q && fault != FaultNone) begin
      progress_d.fault = fault;
      progress_d.fault_index = blames_fetch ? fetch_index_i : modules_i[culprit].instruction;
    end
    if (!rst_ni || !core_rst_nq) progress_d = '0;
  end

  always_ff @(posedge clk_i) begin
    progress_q <= progress_d;
    halt_q <= progress_d.resetting || progress_d.fault != FaultNone;
    core_rst_nq <= rst_ni && !(progress_q.resetting && bus_idle_i && core_rst_nq);
    still_q <= progress_q.running && !moving ? {still_q[StuckCycles-2:0], 1'b1} : '0;
  end

  assign {progress_o, halt_o, core_rst_no} = {progress_q, halt_q, core_rst_nq};

`ifndef SYNTHESIS
  DoneEndsRunning_A: assert property (@(posedge clk_i) disable iff (!rst_ni) !(progress_q.running && progress_q.done));
  DoneLeavesTheBusIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) progress_q.done -> bus_idle_i);
`endif
endmodule
