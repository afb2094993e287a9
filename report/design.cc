#include "report/design.h"

#include "compiler/pipeline/compile.h"
#include "compiler/placement/manifest.h"

namespace vtakit::explore {

Design design_of(const runtime::Module& module, const Config& config) {
  std::vector<placement::Row> rows;
  for (const auto& [name, op, device, strategy, reason, macs, cycles] : module.layers) {
    rows.push_back({name, op, device, strategy, reason, macs, cycles});
  }
  if (module.accelerator.launches.empty()) return {.config = config, .rows = std::move(rows)};
  const auto manifest = module.attachments.find(kVerifyAttachment);
  require(manifest != module.attachments.end(),
          "the module lacks a description of its layers; give the ONNX model");
  auto [network, launches] = placement::parse_manifest(manifest->second);
  // The manifest stores each name once, in the network.
  for (size_t launch = 0; launch < launches.size(); ++launch) {
    for (size_t layer = 0; layer < launches[launch].layers.size(); ++layer) {
      launches[launch].layers[layer].name = network.segments.at(launch).layers.at(layer).name;
    }
  }
  return {config, module.accelerator.image, std::move(network), std::move(launches), std::move(rows)};
}

Design design_of(const placement::Placement& placed, const Config& config) {
  return {config, placed.program.image, placed.network, placed.program.launches, placed.rows};
}

}  // namespace vtakit::explore
