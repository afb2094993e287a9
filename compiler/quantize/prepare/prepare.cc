#include "compiler/quantize/prepare/prepare.h"

#include "compiler/passes/passes.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/probe.h"

namespace vtakit::quantize {

void prepare(Graph& graph, std::span<const Tensor> sample, std::span<const std::string> float_layers) {
  compute_only_needed_rows(graph, with_sizes_of(sample, graph));
  split_products(graph, with_sizes_of(sample, graph), layers_named_by(graph, float_layers));
  simplify(graph);
  gather_scalar_factors(graph);
  gather_masks(graph);
  simplify(graph);
  add_smoothed_copies(graph);  // Last, since to simplify would drop them.
}

}  // namespace vtakit::quantize
