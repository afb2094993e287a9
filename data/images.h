// From pictures to the tensors that a model takes.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/module/module.h"

namespace vtakit {

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

// With neither `size` nor `shorter_side`, an image is stretched to the model's size, if the model has one.
struct ImageOptions {
  std::optional<ImageSize> size;
  // Scales the image to this, in proportion, and cuts the model's size out of the middle.
  std::optional<int64_t> shorter_side;
  // The model gets (pixel - mean) / deviation, with pixels from 0 to 255. One value, or one for each channel.
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
  bool bgr = false;

  bool operator==(const ImageOptions&) const = default;
};

void validate(const ImageOptions& options);

// By its extension: PNG or JPEG.
bool is_image_file(const std::filesystem::path& path);

// Whether a tensor is a stack of 8-bit pictures, NxHxW or NxHxWxC, for a port that takes them as floats.
bool holds_pixels_for(const runtime::Port& port, const Tensor& tensor);

// One sample for the port, whose shape tells channels first from channels last.
Tensor read_image(const runtime::Port& port, const std::filesystem::path& path, const ImageOptions& options);
Tensor image_from_stack(const runtime::Port& port, const Tensor& stack, int64_t index,
                        const ImageOptions& options);

}  // namespace vtakit
