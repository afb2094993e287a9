#include "compiler/vta/ir/layer.h"

#include <algorithm>

#include "support/error.h"

namespace vtakit::accel {
namespace {

template <typename Iterator>
const Quantize& find_rounding(const Layer& layer, const Iterator& first, const Iterator& last) {
  const auto found =
      std::find_if(first, last, [](const Stage& stage) { return std::holds_alternative<Quantize>(stage); });
  require(found != last, "layer {} never quantises its result", layer.name);
  return std::get<Quantize>(*found);
}

}  // namespace

const Quantize& first_rounding(const Layer& layer) {
  return find_rounding(layer, layer.stages.begin(), layer.stages.end());
}

const Quantize& last_rounding(const Layer& layer) {
  return find_rounding(layer, layer.stages.rbegin(), layer.stages.rend());
}

int activation_bits(const std::vector<Activation>& activations, const Layer& layer) {
  int bits = activations.at(layer.output).type.bits;
  for (const ActivationId id : activations_read(layer)) bits = std::max(bits, activations.at(id).type.bits);
  for (const Stage& stage : layer.stages) {
    if (const auto* quantize = std::get_if<Quantize>(&stage)) bits = std::max(bits, quantize->type.bits);
  }
  return bits;
}

std::vector<ActivationId> activations_read(const Layer& layer) {
  std::vector<ActivationId> ids;
  for (const Operand& input : layer.inputs) ids.push_back(input.id);
  if (const auto* product = std::get_if<MatMul>(&layer.core)) {
    ids.insert(ids.end(), {product->packed_matrix.id, product->corrections});
  }
  if (const auto* product = std::get_if<GatheredMatMul>(&layer.core)) {
    ids.push_back(product->matrix.id);
    if (product->ones) ids.push_back(*product->ones);
  }
  if (const auto* softmax = std::get_if<Softmax>(&layer.core); softmax != nullptr && softmax->mask)
    ids.push_back(softmax->mask->values.id);
  for (const Stage& stage : layer.stages) {
    if (const auto* gate = std::get_if<Gate>(&stage)) ids.push_back(gate->factor.id);
    if (const auto* residual = std::get_if<Residual>(&stage)) ids.push_back(residual->addend.id);
  }
  return ids;
}

}  // namespace vtakit::accel
