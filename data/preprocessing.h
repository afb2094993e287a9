// From pictures to the tensors that a model takes, and how models and modules remember the way.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/read_model.h"
#include "data/image.h"
#include "runtime/module/module.h"

namespace vtakit {

// With neither `size` nor `shorter_side`, a picture is stretched to the model's size, if the model has one.
struct Preprocessing {
  std::optional<ImageSize> size;
  // Scales the picture to this, in proportion, and cuts the model's size out of the middle.
  std::optional<int64_t> shorter_side;
  // The model gets (pixel - mean) / deviation, with pixels from 0 to 255. One value, or one for each channel.
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<bool> bgr;

  bool operator==(const Preprocessing&) const = default;
};

void validate(const Preprocessing& preprocessing);

// For inputs among which there is no picture: fails if anything is set.
void require_unset(const std::optional<Preprocessing>& given);

// What `given` sets, and the rest from `remembered`. Nothing if there is neither.
std::optional<Preprocessing> merge(const std::optional<Preprocessing>& given,
                                   const std::optional<Preprocessing>& remembered);

// The name of a model's metadata property, and of a module's attachment, that holds to_json_text's result.
inline constexpr const char* kPreprocessingKey = "vtakit.preprocessing";

std::string to_json_text(const Preprocessing& preprocessing);
std::optional<Preprocessing> remembered_preprocessing(const ParsedModel& model);
std::optional<Preprocessing> remembered_preprocessing(const runtime::Module& module);
void remember_preprocessing(runtime::Module& module, const Preprocessing& preprocessing);

// Whether a tensor is a stack of 8-bit pictures, NxHxW or NxHxWxC, for a port that takes them as floats.
bool holds_pixels_for(const runtime::Port& port, const Tensor& tensor);

// One sample for the port, whose shape tells channels first from channels last.
Tensor read_image(const runtime::Port& port, const std::filesystem::path& path,
                  const Preprocessing& preprocessing);
Tensor image_from_stack(const runtime::Port& port, const Tensor& stack, int64_t index,
                        const Preprocessing& preprocessing);

}  // namespace vtakit
