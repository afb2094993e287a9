// The flags for quantising and for reading images, which `quantize` shares with the commands that compile.
#pragma once

#include <filesystem>

#include "cli/command.h"
#include "compiler/quantize/quantize.h"

namespace vtakit::cli {

struct ImageFlags {
  std::string resize;
  std::string mean;
  std::string deviation;
  bool bgr = false;

  bool operator==(const ImageFlags&) const = default;
};

struct QuantizeFlags {
  std::vector<std::string> calibrate;
  std::string method;
  std::string percentile;
  std::vector<std::string> float_layers;
  std::string min_snr;
  bool per_tensor = false;
  bool no_bias_correction = false;
  bool no_equalization = false;
  bool round_nearest = false;
  ImageFlags images;

  bool operator==(const QuantizeFlags&) const = default;
};

// `flags`, then those that set `target`.
std::vector<Flag> with_quantize_flags(std::vector<Flag> flags, QuantizeFlags& target);

// An argument is [NAME=]FILE or [NAME=]DIR.
Dataset open_dataset(std::span<const runtime::Port> ports, std::span<const std::string> arguments,
                     const ImageFlags& flags);

// Shows its progress on a terminal.
quantize::Result quantize_model(const ParsedModel& model, const QuantizeFlags& flags, bool measure_noise,
                                int threads);

// The model at `path`; quantised, if there is calibration data.
ParsedModel load_model(const std::filesystem::path& path, const QuantizeFlags& flags);

}  // namespace vtakit::cli
