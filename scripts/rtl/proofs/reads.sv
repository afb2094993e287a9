// The read port, between readers that ask for any bursts and a slave that is as slow as it likes.
module reads
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic                             clk_i,
    input logic                             rst_ni,
    input logic                             halt_i,
    input burst_request_t     [Readers-1:0] requests_i,
    input axi_read_response_t               axi_i
);
  axi_read_request_t axi;
  logic idle, asked, answered;
  logic [3:0] owed_beats_q;

  vta_read_port u_port (
      .clk_i,
      .rst_ni,
      .base_page_i       ('0),
      .read_ahead_beats_i(16'd2),
      .launch_i          (!rst_ni),
      .halt_i,
      .idle_o            (idle),
      .error_o           (),
      .requests_i,
      .responses_o       (),
      .piece_valid_o     (),
      .piece_o           (),
      .axi_o             (axi),
      .axi_i
  );

  assign asked = axi.ar_valid && axi_i.ar_ready;
  assign answered = axi_i.r_valid && axi.r_ready;

  always_ff @(posedge clk_i) begin
    owed_beats_q <= rst_ni ? owed_beats_q + (asked ? 4'(axi.ar.length) + 4'd1 : '0) - 4'(answered) : '0;
  end

  // As vta_bursts makes them.
  function automatic logic is_well_formed(burst_t burst);
    if (burst.beats == 0) return burst.placement.pad_before != 0 && burst.placement.pad_after == 0;
    return burst.beats <= MaxBurstBeats && (burst.beats > 1 || burst.first_byte <= burst.last_byte);
  endfunction

  for (genvar reader = 0; reader < Readers; reader++) begin : g_reader
    WellFormed_M: assume property (@(posedge clk_i) is_well_formed(requests_i[reader].burst));
  end
  AnswersOnlyWhatWasAsked_M: assume property (@(posedge clk_i) axi_i.r_valid -> owed_beats_q != '0);

  NothingOwedWhenIdle_A: assert property (@(posedge clk_i) disable iff (!rst_ni) idle -> owed_beats_q == '0);
  KeepsTheLimit_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      owed_beats_q <= MaxBurstBeats << LogOutstandingBursts);

  SlotsFill_C: cover property (@(posedge clk_i) rst_ni && answered && owed_beats_q == 4'd4);
endmodule
