#include "report/design.h"

#include "compiler/pipeline/compile.h"
#include "compiler/vta/stored/manifest.h"

namespace vtakit::explore {

Design design_of(const runtime::Module& module, const Config& config) {
  if (module.accelerator.launches.empty()) return {.config = config, .rows = module.layers};
  const auto manifest = module.attachments.find(kVerifyAttachment);
  require(manifest != module.attachments.end(),
          "the module lacks a description of its layers; give the ONNX model");
  auto [network, launches] = stored::parse_manifest(manifest->second);
  return {config, module.accelerator.image, std::move(network), std::move(launches), module.layers};
}

Design design_of(const placement::Placement& placed, const Config& config) {
  return {config, placed.program.image, placed.network, placed.program.launches, placed.rows};
}

}  // namespace vtakit::explore
