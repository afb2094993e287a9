#include "cli/ir_listing.h"

#include <nlohmann/json.hpp>

#include "compiler/pipeline/compile.h"
#include "compiler/vta/ir/print.h"
#include "compiler/vta/schedule/tile_printer.h"
#include "compiler/vta/stored/schedule_file.h"
#include "report/design.h"
#include "support/byte_reader.h"

namespace vtakit::cli {
namespace {

accel::Network network_of(const runtime::Module& module) {
  require(!module.accelerator.launches.empty(),
          "no layer is on the accelerator; `vtakit inspect` without --ir gives each layer's reason");
  return explore::design_of(module, module.accelerator.config).network;
}

// Layers are named by their position, since the schedules' text cannot hold a name that is not UTF-8.
std::vector<accel::LayerChoice> choices_of(const runtime::Module& module, const accel::Network& network) {
  const auto stored = module.attachments.find(kSchedulesAttachment);
  require(stored != module.attachments.end(), "the module lacks its schedules; give the ONNX model");
  std::vector<accel::LayerChoice> choices = accel::read_schedules(parse_json(as_text(stored->second)));
  auto choice = choices.begin();
  for (const accel::Segment& segment : network.segments) {
    for (const accel::Layer& layer : segment.layers) {
      if (choice != choices.end()) (choice++)->layer = layer.name;
    }
  }
  return choices;
}

}  // namespace

std::string list_layers(const runtime::Module& module) { return accel::to_string(network_of(module)); }

std::string list_tiles(const runtime::Module& module) {
  const accel::Network network = network_of(module);
  const std::vector<accel::LayerChoice> choices = choices_of(module, network);
  std::string text;
  const auto list = [&](const accel::LayerChoice& choice, const accel::TileProgram& tiles) {
    text += fmt::format("{}{}: {}\n{}", text.empty() ? "" : "\n", choice.layer, choice.strategy,
                        to_string(tiles));
  };
  const accel::Program program =
      accel::compile(module.accelerator.config, network, {.choices = &choices}, list);
  require(program.image == module.accelerator.image,
          "another release of vtakit compiled it, with other tile programs; give the ONNX model");
  return text;
}

}  // namespace vtakit::cli
