#include "cli/sample_flags.h"

#include "cli/flag_values.h"
#include "runtime/module/samples.h"

namespace vtakit::cli {

std::vector<Flag> with_image_flags(std::vector<Flag> flags, ImageFlags& target) {
  flags.insert(
      flags.end(),
      {{"--resize N|HxW", &target.resize, "Scale an image's shorter side, or both; then crop to fit"},
       {"--mean R,G,B", &target.mean, "Subtract this from an image's pixels, which run from 0 to 255"},
       {"--std R,G,B", &target.deviation, "Then divide by this"},
       {"--bgr", &target.bgr, "The model takes blue first"}});
  return flags;
}

std::optional<Preprocessing> given_preprocessing(const ImageFlags& flags) {
  if (flags == ImageFlags{}) return std::nullopt;
  Preprocessing given;
  if (!flags.resize.empty()) {
    const auto sides = parse_numbers<int64_t>("--resize 256 or --resize 480x640", flags.resize, 'x', 2);
    if (sides.size() == 1) given.shorter_side = sides[0];
    if (sides.size() == 2) given.size = {sides[0], sides[1]};
  }
  if (!flags.mean.empty()) given.mean = parse_numbers<double>("--mean 123.7,116.3,103.5", flags.mean, ',', 4);
  if (!flags.deviation.empty())
    given.deviation = parse_numbers<double>("--std 58.4,57.1,57.4", flags.deviation, ',', 4);
  if (flags.bgr) given.bgr = true;
  return given;
}

std::vector<DataSource> given_sources(std::span<const runtime::Port> ports,
                                      std::span<const std::string> arguments) {
  std::vector<DataSource> sources;
  for (const std::string& argument : arguments) {
    const auto [name, path] = runtime::split_input_argument(ports, argument);
    sources.push_back({name, std::filesystem::path(path)});
  }
  return sources;
}

std::optional<LabelSource> given_labels(const std::string& argument) {
  if (argument.empty()) return std::nullopt;
  return argument == "folders" ? LabelSource(ClassFolders{}) : LabelSource(std::filesystem::path(argument));
}

}  // namespace vtakit::cli
