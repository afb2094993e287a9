#include "compiler/vta/stored/manifest.h"

#include "compiler/vta/ir/verify.h"
#include "compiler/vta/stored/schema.h"

namespace vtakit::stored {

Bytes serialize(Manifest manifest) {
  Bytes section;
  Archive archive = Archive::writing(section);
  transfer(archive, manifest);
  return section;
}

Manifest parse_manifest(std::span<const std::byte> section) {
  return with_context("the module's description of its layers", [&] {
    Archive archive = Archive::reading(section);
    Manifest manifest;
    transfer(archive, manifest);
    verify(manifest.network);

    const std::vector<accel::Segment>& segments = manifest.network.segments;
    require(manifest.launches.size() == segments.size(), "it has {} launches for {} lists of layers",
            manifest.launches.size(), segments.size());
    for (size_t index = 0; index < segments.size(); ++index) {
      const accel::Segment& segment = segments[index];
      accel::Launch& launch = manifest.launches[index];
      require(launch.layers.size() == segment.layers.size() &&
                  launch.inputs.size() == segment.inputs.size() &&
                  launch.outputs.size() == segment.outputs.size(),
              "launch {} does not match its layers", index);
      // Each name is stored once.
      for (size_t i = 0; i < segment.layers.size(); ++i) launch.layers[i].name = segment.layers[i].name;
    }
    return manifest;
  });
}

}  // namespace vtakit::stored
