#include "compiler/vta/lower/passes/gates.h"

#include "compiler/vta/lower/places.h"

namespace vtakit::accel {
namespace {

class GateWriter {
 public:
  GateWriter(const Gating& gating, PassWriter& writer) : gating_(gating), writer_(writer) {}

  void multiply_at_once() {
    const int top = plane_count(gating_.type) - 1;
    for (int plane = top; plane >= 0; --plane) {
      fetch(plane, plane == top);
      if (plane > 0) change_gate(AluOp::kShr, -kPlaneBits);
    }
    change_gate(AluOp::kAdd, plane_origin(gating_.type) - gating_.gate.quantization.zero_point);
    multiply(kSums);
  }

  // Two 16-bit factors can pass 32 bits. Each plane's product fits, and the low one's loses its last bits.
  void multiply_plane_by_plane() {
    writer_.emit(copy_pass(kSecondScratch, kSums));
    for (const int plane : {kLowPlane, kHighPlane}) {
      fetch(plane, true);
      change_gate(AluOp::kAdd, -byte_in_plane(gating_.gate.quantization.zero_point, gating_.type, plane));
      if (plane == kHighPlane) change_gate(AluOp::kShr, gating_.dropped_bits - kPlaneBits);
      multiply(plane == kHighPlane ? kSums : kSecondScratch);
    }
    writer_.emit(uniform_pass(AluOp::kShr, gating_.dropped_bits, writer_.lanes, kSecondScratch));
    writer_.emit(combine_pass(AluOp::kAdd, kSums, kSecondScratch));
  }

 private:
  void emit(Pass pass) {
    pass.one_pixel = gating_.is_one_pixel;
    writer_.emit(std::move(pass));
  }
  void fetch(int plane, bool anew) {
    emit({.kind = Pass::Kind::kAddResidual, .tile = kScratch, .place = plane, .starts_tile = anew});
  }
  void change_gate(AluOp operation, int operand) {
    emit(uniform_pass(operation, operand, writer_.lanes, kScratch));
  }
  void multiply(WorkTile tile) { emit(combine_pass(AluOp::kMul, tile, kScratch)); }

  const Gating& gating_;
  PassWriter& writer_;
};

// A REQUANT that changes nothing takes the zero point off as an ADD would, and rides on the products.
Pass unchanging_requant(size_t lanes) {
  return {.operation = AluOp::kRequant,
          .operands = {std::vector<int32_t>(lanes, 0), std::vector<int32_t>(lanes, 1)},
          .clamp = Span{-kSumLimit, kSumLimit}};
}

}  // namespace

void multiply_by_gate(const Gating& gating, PassWriter& writer) {
  if (writer.plan.passes.empty() && writer.extensions.requantize)
    writer.emit(unchanging_requant(writer.lanes));
  writer.emit_merging({uniform_pass(AluOp::kAdd, gating.offset, writer.lanes)});
  writer.plan.residual = {.input = gating.gate.id,
                          .input_channels = writer.channels,
                          .input_type = gating.type,
                          .zero_point = plane_origin(gating.type),
                          .outputs = {0, writer.channels}};
  GateWriter gate(gating, writer);
  gating.dropped_bits == 0 ? gate.multiply_at_once() : gate.multiply_plane_by_plane();
  writer.hold({-gating.reach, gating.reach + 1});
  writer.sum_error = gating.dropped_bits == 0 ? 0 : 1;
}

}  // namespace vtakit::accel
