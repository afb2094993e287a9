// The flags that name samples and labels, and those that say how pictures are read.
#pragma once

#include <optional>
#include <span>

#include "cli/command.h"
#include "data/dataset.h"
#include "data/labels.h"

namespace vtakit::cli {

struct ImageFlags {
  std::string resize;
  std::string mean;
  std::string deviation;
  bool bgr = false;

  bool operator==(const ImageFlags&) const = default;
};

// `flags`, then those that set `target`.
std::vector<Flag> with_image_flags(std::vector<Flag> flags, ImageFlags& target);

// Nothing if none of the flags is given.
std::optional<Preprocessing> given_preprocessing(const ImageFlags& flags);

// An argument is [NAME=]FILE or [NAME=]DIR.
std::vector<DataSource> given_sources(std::span<const runtime::Port> ports,
                                      std::span<const std::string> arguments);

// A file, the word "folders", or nothing.
std::optional<LabelSource> given_labels(const std::string& argument);

}  // namespace vtakit::cli
