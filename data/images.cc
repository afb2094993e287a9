#include "data/images.h"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "support/byte_reader.h"
#include "support/files.h"
#include "support/formats/stand_ins.h"
#include "support/text.h"

namespace vtakit {
namespace {

using runtime::kRunTimeSize;
using runtime::Port;

constexpr int64_t kMaxPixels = int64_t{1} << 28;

// Channels last.
struct Picture {
  ImageSize size;
  int channels = 0;
  std::vector<uint8_t> pixels;
};

// How a port holds an image. A side may be kRunTimeSize.
struct Format {
  ImageSize size;
  int channels = 0;
  bool channels_last = false;
};

bool is_channel_count(int64_t size) { return size == 1 || size == 3 || size == 4; }

std::optional<Format> find_format(const Port& port) {
  const Shape& shape = port.shape;
  if (shape.size() != 4 || (shape[0] != 1 && shape[0] != kRunTimeSize)) return std::nullopt;
  if (is_channel_count(shape[1])) return Format{{shape[2], shape[3]}, static_cast<int>(shape[1]), false};
  if (is_channel_count(shape[3])) return Format{{shape[1], shape[2]}, static_cast<int>(shape[3]), true};
  return std::nullopt;
}

Format format_of(const Port& port) {
  const std::optional<Format> format = find_format(port);
  require(
      format && (port.dtype == DType::kFloat32 || port.dtype == DType::kUint8),
      "input '{}' is {}, but an image needs float32 or uint8, 1xCxHxW or 1xHxWxC, with 1, 3 or 4 channels; "
      "give a .npy file",
      port.name, runtime::format_type(port.dtype, port.shape));
  return *format;
}

Picture blank_picture(ImageSize size, int channels) {
  require(size.height > 0 && size.width > 0 && size.height <= kMaxPixels / size.width,
          "an image of {}x{} pixels is empty, or past the limit of {}", size.height, size.width,
          with_commas(kMaxPixels));
  return {size, channels, std::vector<uint8_t>(size.height * size.width * channels)};
}

Picture decode(std::span<const std::byte> content, int channels) {
  if (!as_text(content).starts_with("\x89PNG") && !as_text(content).starts_with("\xFF\xD8")) {
    refuse_stand_ins(as_text(content));
    fail("this is no PNG or JPEG image");
  }
  const auto* bytes = reinterpret_cast<const stbi_uc*>(content.data());
  const int size_bytes = static_cast<int>(content.size());
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  require(stbi_info_from_memory(bytes, size_bytes, &width, &height, &stored_channels) != 0,
          "the image's header is damaged");
  Picture picture = blank_picture({height, width}, channels);
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, size_bytes, &width, &height, &stored_channels, channels), stbi_image_free);
  require(pixels != nullptr, "the image is damaged or cut short");
  std::copy_n(pixels.get(), picture.pixels.size(), picture.pixels.begin());
  return picture;
}

// Bilinear, and averaging when it shrinks.
Picture resized(Picture picture, ImageSize size) {
  if (size == picture.size) return picture;
  Picture result = blank_picture(size, picture.channels);
  const int done = stbir_resize_uint8_generic(picture.pixels.data(), picture.size.width, picture.size.height,
                                              0, result.pixels.data(), size.width, size.height, 0,
                                              picture.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                              STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) throw std::bad_alloc();
  return result;
}

ImageSize settled(ImageSize wanted, ImageSize otherwise) {
  return {wanted.height == kRunTimeSize ? otherwise.height : wanted.height,
          wanted.width == kRunTimeSize ? otherwise.width : wanted.width};
}

ImageSize size_before_cropping(ImageSize given, ImageSize wanted, const ImageOptions& options) {
  if (!options.shorter_side) return options.size.value_or(settled(wanted, given));
  const int64_t shorter = std::min(given.height, given.width);
  return {given.height * *options.shorter_side / shorter, given.width * *options.shorter_side / shorter};
}

double for_channel(const std::vector<double>& values, int channel, int channels) {
  require(values.size() == 1 || std::ssize(values) == channels,
          "the mean and the deviation take 1 value, or {} for the model's channels, not {}", channels,
          values.size());
  return values[channel % values.size()];
}

template <typename T>
void copy_middle(const Picture& picture, const Format& format, const ImageOptions& options,
                 std::span<T> target) {
  const auto [height, width] = format.size;
  const int64_t top = (picture.size.height - height) / 2;
  const int64_t left = (picture.size.width - width) / 2;
  for (int channel = 0; channel < format.channels; ++channel) {
    const double mean = for_channel(options.mean, channel, format.channels);
    const double deviation = for_channel(options.deviation, channel, format.channels);
    const int colour = options.bgr && format.channels >= 3 && channel < 3 ? 2 - channel : channel;
    for (int64_t at = 0; at < height * width; ++at) {
      const int64_t source = (top + at / width) * picture.size.width + left + at % width;
      target[format.channels_last ? at * format.channels + channel : channel * height * width + at] =
          static_cast<T>((picture.pixels[source * format.channels + colour] - mean) / deviation);
    }
  }
}

Tensor to_sample(const Port& port, Picture picture, const ImageOptions& options) {
  Format format = format_of(port);
  const ImageSize scaled = size_before_cropping(picture.size, format.size, options);
  const auto [height, width] = format.size = settled(format.size, scaled);
  require(scaled.height >= height && scaled.width >= width,
          "resized to {}x{}, the image is smaller than the {}x{} of input '{}'", scaled.height, scaled.width,
          height, width, port.name);
  picture = resized(std::move(picture), scaled);

  Tensor sample(port.dtype, format.channels_last ? Shape{1, height, width, format.channels}
                                                 : Shape{1, format.channels, height, width});
  if (port.dtype == DType::kFloat32) {
    copy_middle(picture, format, options, sample.values<float>());
  } else {
    require(options.mean == ImageOptions{}.mean && options.deviation == ImageOptions{}.deviation,
            "input '{}' takes the pixels as bytes, so no mean or deviation applies", port.name);
    copy_middle(picture, format, options, sample.values<uint8_t>());
  }
  return sample;
}

}  // namespace

void validate(const ImageOptions& options) {
  require(!options.mean.empty() && !options.deviation.empty(),
          "the mean and the deviation need a value each");
  for (const double mean : options.mean) require(std::isfinite(mean), "the mean {} is not finite", mean);
  for (const double deviation : options.deviation) {
    require(std::isfinite(deviation) && deviation > 0, "the deviation must be positive, not {}", deviation);
  }
  require(std::ranges::max(options.deviation) >= 1,
          "the mean and the deviation count pixels from 0 to 255; multiply figures for 0 to 1 by 255");
  require(options.shorter_side.value_or(1) > 0 && options.shorter_side.value_or(1) <= kMaxPixels,
          "images cannot be resized to a side of {}", options.shorter_side.value_or(1));
}

bool is_image_file(const std::filesystem::path& path) {
  const std::string extension = to_upper(path.extension().string());
  return extension == ".PNG" || extension == ".JPG" || extension == ".JPEG";
}

bool holds_pixels_for(const Port& port, const Tensor& tensor) {
  const std::optional<Format> format = find_format(port);
  if (!format || port.dtype != DType::kFloat32 || tensor.dtype() != DType::kUint8) return false;
  return tensor.rank() == 4 ? tensor.shape()[3] == format->channels
                            : tensor.rank() == 3 && format->channels == 1;
}

Tensor read_image(const Port& port, const std::filesystem::path& path, const ImageOptions& options) {
  const Bytes content = read_file(path, INT32_MAX);
  return with_context(path.string(),
                      [&] { return to_sample(port, decode(content, format_of(port).channels), options); });
}

Tensor image_from_stack(const Port& port, const Tensor& stack, int64_t index, const ImageOptions& options) {
  Picture picture = blank_picture({stack.shape()[1], stack.shape()[2]}, format_of(port).channels);
  const size_t size_bytes = picture.pixels.size();
  std::ranges::copy(stack.values<uint8_t>().subspan(index * size_bytes, size_bytes), picture.pixels.begin());
  return to_sample(port, std::move(picture), options);
}

}  // namespace vtakit
