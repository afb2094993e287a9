#include "report/trace.h"

#include <nlohmann/json.hpp>

#include "hardware/isa/disassembler.h"
#include "report/timeline.h"

namespace vtakit::explore {
namespace {

// Tracks are threads to a viewer. The modules' follow that of the layers.
constexpr int kLayerTrack = 1;
int track_of(Unit unit) { return kLayerTrack + 1 + static_cast<int>(unit); }

std::string json_text(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string title_of(const Instruction& instruction) {
  const std::string_view opcode = name_of(instruction.opcode);
  if (instruction.opcode == Opcode::kLoad)
    return fmt::format("{} {}", opcode, name_of(instruction.transfer.memory));
  if (instruction.opcode == Opcode::kAlu) return fmt::format("{} {}", opcode, name_of(instruction.operation));
  return std::string(opcode);
}

// Builds text, not a tree, as a large model has a million slices.
class TraceWriter {
 public:
  explicit TraceWriter(const Config& config)
      : clock_mhz_(config.clock_mhz),
        text_(fmt::format(
            R"({{"displayTimeUnit":"ns","traceEvents":[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"VTA {} at {} MHz"}}}})",
            summarize(config), config.clock_mhz)) {}

  void name_track(int track, std::string_view name) {
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
        track, name);
  }

  // A module starts an instruction while the last drains, but slices of one track may not overlap. The shared
  // cycles go to the earlier.
  void add_slice(int track, std::string_view name, CycleSpan span, std::string_view detail) {
    const int64_t start = std::max(launch_start_ + span.start, track_ends_[track]);
    const int64_t end = track_ends_[track] = std::max(launch_start_ + span.end, start);
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"name":{},"ts":{:.3f},"dur":{:.3f},"args":{{"cycles":{},"detail":{}}}}})",
        track, json_text(name), 1e-3 * nanoseconds(start), 1e-3 * (nanoseconds(end) - nanoseconds(start)),
        end - start, json_text(detail));
  }

  void end_launch(int64_t cycles) { launch_start_ += cycles; }
  std::string finish() && { return std::move(text_ += "]}\n"); }

 private:
  int64_t nanoseconds(int64_t cycle) const { return cycle * 1000 / clock_mhz_; }

  int clock_mhz_;
  std::string text_;
  int64_t launch_start_ = 0;
  std::array<int64_t, kLayerTrack + 1 + kUnitCount> track_ends_{};
};

}  // namespace

void write_trace(const std::filesystem::path& path, const Design& design) {
  TraceWriter trace(design.config);
  trace.name_track(kLayerTrack, "layers");
  for (const Unit unit : {Unit::kLoad, Unit::kCompute, Unit::kStore})
    trace.name_track(track_of(unit), name_of(unit));
  for (const accel::Launch& launch : design.launches) {
    const Timeline timeline = time_launch(design.config, design.image, launch);
    for (size_t index = 0; index < launch.layers.size(); ++index) {
      trace.add_slice(kLayerTrack, launch.layers[index].name, timeline.layers[index].cycles,
                      launch.layers[index].strategy);
    }
    for (size_t index = 0; index < timeline.instructions.size(); ++index) {
      const Instruction& instruction = timeline.instructions[index];
      trace.add_slice(track_of(unit_of(instruction)), title_of(instruction), timeline.spans[index],
                      fmt::format("{}: {}", index, disassemble(instruction)));
    }
    trace.end_launch(timeline.cycles.total);
  }
  write_file(path, std::move(trace).finish());
}

}  // namespace vtakit::explore
