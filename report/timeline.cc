#include "report/timeline.h"

#include "hardware/isa/encoding.h"
#include "support/byte_reader.h"

namespace vtakit::explore {

std::vector<Instruction> instructions_of(const Config& config, std::span<const std::byte> image,
                                         const accel::Launch& launch) {
  const Encoding encoding(config);
  return encoding.decode_program(
      slice(image, launch.program_address, launch.instruction_count * encoding.instruction_bytes()));
}

Timeline time_launch(const Config& config, std::span<const std::byte> image, const accel::Launch& launch) {
  Timeline timeline{.instructions = instructions_of(config, image, launch)};
  timeline.cycles = predict_cycles(config, timeline.instructions,
                                   {launch.program_address, micro_ops_in(config, image), &timeline.spans});
  LayerSpan span;
  for (const accel::CompiledLayer& layer : launch.layers) {
    const bool is_last = &layer == &launch.layers.back();
    span = {.first_instruction = span.end_instruction,
            .end_instruction = is_last ? launch.instruction_count : layer.last_store + 1,
            .cycles = {span.cycles.end,
                       is_last ? timeline.cycles.total : timeline.spans.at(layer.last_store).end}};
    timeline.layers.push_back(span);
  }
  return timeline;
}

}  // namespace vtakit::explore
