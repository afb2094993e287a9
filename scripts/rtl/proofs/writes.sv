// The write port, between a store module that asks for any bursts and a slave that is as slow as it likes.
module writes
  import vta_isa_pkg::*;
  import vta_pkg::*;
(
    input logic                clk_i,
    input logic                rst_ni,
    input logic                halt_i,
    input burst_request_t      request_i,
    input out_planes_t         out_planes_i,
    input axi_write_response_t axi_i
);
  axi_write_request_t axi;
  burst_response_t response;

  vta_write_port u_port (
      .clk_i,
      .rst_ni,
      .base_page_i  ('0),
      .interleaved_i(1'b0),
      .halt_i,
      .error_o      (),
      .request_i,
      .response_o   (response),
      .out_read_o   (),
      .out_planes_i,
      .axi_o        (axi),
      .axi_i
  );

  // These count bursts, but for the last.
  logic [1:0] granted_q, addressed_q, sent_q, answered_q, beats_q;
  logic [3:0][1:0] lengths_q;

  always_ff @(posedge clk_i) begin
    if (response.grant) {granted_q, lengths_q[granted_q]} <= {granted_q + 2'd1, 2'(request_i.burst.beats - 1)};
    if (axi.aw_valid && axi_i.aw_ready) addressed_q <= addressed_q + 2'd1;
    if (axi.w_valid && axi_i.w_ready) begin
      sent_q  <= sent_q + 2'(axi.w.last);
      beats_q <= axi.w.last ? '0 : beats_q + 2'd1;
    end
    if (axi_i.b_valid) answered_q <= answered_q + 2'd1;
    if (!rst_ni) {granted_q, addressed_q, sent_q, answered_q, beats_q} <= '0;
  end

  burst_t burst;
  assign burst = request_i.burst;

  WellFormed_M: assume property (@(posedge clk_i) burst.beats != 0 && burst.beats <= MaxBurstBeats &&
      burst.first_byte % Lanes == 0 && (burst.last_byte + 1) % Lanes == 0 &&
      (burst.beats > 1 || burst.first_byte <= burst.last_byte));
  AnswersOnlyWholeBursts_M: assume property (@(posedge clk_i)
      axi_i.b_valid -> answered_q != addressed_q && answered_q != sent_q);

  LengthIsTheRequests_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      axi.aw_valid -> axi.aw.length == 8'(lengths_q[addressed_q]));
  LastMarksTheLastBeat_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      axi.w_valid -> axi.w.last == (beats_q == lengths_q[sent_q]) && axi.w.strobe != '0);
  KeepsTheLimit_A: assert property (@(posedge clk_i) disable iff (!rst_ni)
      2'(granted_q - answered_q) <= 1 << LogOutstandingBursts);

  SlotsFill_C: cover property (@(posedge clk_i) rst_ni && axi_i.b_valid && 2'(granted_q - answered_q) == 2);
endmodule
