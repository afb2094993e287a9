#include "compiler/vta/stored/verifier.h"

#include <algorithm>
#include <map>

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/ir/reference.h"
#include "compiler/vta/stored/manifest.h"
#include "simulator/behavioural/simulator.h"
#include "support/byte_reader.h"

namespace vtakit::stored {
namespace {

using Packed = std::vector<int8_t>;
// One sample's wholes, each as it was when its last writer had just finished.
using Snapshots = std::map<accel::ActivationId, Packed>;

Packed read_sample(std::span<const std::byte> window, const accel::DeviceTensor& tensor, int batch,
                   int sample) {
  Packed packed(tensor.rows * tensor.row_bytes);
  for (int64_t row = 0; row < tensor.rows; ++row) {
    const auto bytes =
        slice(window, tensor.address + (row * batch + sample) * tensor.row_bytes, tensor.row_bytes);
    std::memcpy(&packed[row * tensor.row_bytes], bytes.data(), bytes.size());
  }
  return packed;
}

std::vector<Snapshots> simulate(const Config& config, const accel::Network& network,
                                const accel::Segment& segment, const accel::Launch& launch,
                                std::span<std::byte> window, int samples) {
  std::vector<Snapshots> snapshots(samples);
  const auto take = [&](accel::ActivationId id, const accel::DeviceTensor& tensor) {
    for (int sample = 0; sample < samples; ++sample) {
      snapshots[sample][whole_of(network.activations, id)] =
          read_sample(window, tensor, config.batch(), sample);
    }
  };
  for (size_t i = 0; i < segment.inputs.size(); ++i) take(segment.inputs[i], launch.inputs.at(i));

  std::map<int64_t, size_t> unfinished;
  for (size_t i = 0; i < segment.layers.size(); ++i) unfinished[launch.layers.at(i).last_store] = i;
  Simulator(config, {.verify = true})
      .run(window, launch.program_address, launch.instruction_count, [&](int64_t store) {
        if (const auto layer = unfinished.extract(store)) {
          take(segment.layers[layer.mapped()].output, launch.layers[layer.mapped()].output);
        }
      });
  if (!unfinished.empty()) {
    const auto [store, layer] = *unfinished.begin();
    fail("layer '{}' never finished: instruction {} is no STORE", segment.layers[layer].name, store);
  }
  return snapshots;
}

// Constants come from their definitions, so that their bytes in the image are checked too.
const Packed& values_of(const Config& config, const accel::Network& network, accel::ActivationId id,
                        Snapshots& snapshots) {
  if (const auto known = snapshots.find(id); known != snapshots.end()) return known->second;
  const accel::Activation& it = network.activations[id];
  return snapshots[id] = it.part ? copy_of_part(it, network.activations[it.part->whole],
                                                values_of(config, network, it.part->whole, snapshots))
                                 : packed_bytes(config, it, network.constants.at(id));
}

// The added channels may hold anything.
void require_same_output(const Config& config, const accel::Activation& activation, const std::string& layer,
                         const Packed& simulated, const Packed& actual) {
  const int64_t pixel_bytes = accel::packed_channels(config, activation.channels);
  for (int64_t i = 0; i < std::ssize(simulated); ++i) {
    if (simulated[i] == actual[i] || i % pixel_bytes >= activation.channels) continue;
    fail("layer '{}': the device left {} in pixel {}, channel {}, where the simulator stored {}", layer,
         int{actual[i]}, i / pixel_bytes % activation.pixels(), i % pixel_bytes, int{simulated[i]});
  }
}

}  // namespace

Verifier::Verifier(const Config& config, std::span<const std::byte> section)
    : config_(config), manifest_(std::make_shared<const Manifest>(parse_manifest(section))) {}

accel::WorstErrors Verifier::check_launch(int index, std::span<std::byte> before,
                                          std::span<const std::byte> after, int samples) const {
  const std::vector<accel::Activation>& activations = manifest_->network.activations;
  const accel::Segment& segment = manifest_->network.segments.at(index);
  const accel::Launch& launch = manifest_->launches.at(index);
  std::vector<Snapshots> snapshots = simulate(config_, manifest_->network, segment, launch, before, samples);

  accel::WorstErrors worst;
  for (int sample = 0; sample < samples; ++sample) {
    const auto values = [&](accel::ActivationId id) {
      return std::span(values_of(config_, manifest_->network, id, snapshots[sample]));
    };
    for (size_t i = 0; i < segment.layers.size(); ++i) {
      const accel::Layer& layer = segment.layers[i];
      const accel::Verdict verdict = accel::check_layer(config_, activations, layer, values);
      if (verdict.failure) {
        fail("layer '{}' ({}) fails verification: {}", layer.name, launch.layers[i].strategy,
             *verdict.failure);
      }
      worst = worst.with(verdict.worst);

      const accel::ActivationId whole = whole_of(activations, layer.output);
      const auto output = std::ranges::find(segment.outputs, whole);
      if (output == segment.outputs.end()) continue;
      const accel::DeviceTensor& tensor = launch.outputs.at(output - segment.outputs.begin());
      require_same_output(config_, activations[whole], layer.name, snapshots[sample].at(whole),
                          read_sample(after, tensor, config_.batch(), sample));
    }
  }
  return worst;
}

}  // namespace vtakit::stored
