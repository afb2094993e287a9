#include "data/image.h"

#include <dlfcn.h>
#include <endian.h>
#include <magick/api.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <fstream>
#include <limits>
#include <memory>
#include <thread>

#include "support/byte_reader.h"
#include "support/formats/failed_download.h"
#include "support/text.h"

namespace vtakit {
namespace {

// GraphicsMagick is loaded for the first picture, since with its codecs it would slow every start.
void* load_magick() {
  void* const library = ::dlopen(VTAKIT_MAGICK_LIBRARY, RTLD_LAZY);
  if (library == nullptr) fail("reading pictures needs GraphicsMagick's library: {}", ::dlerror());
  const auto initialise =
      reinterpret_cast<decltype(&InitializeMagickEx)>(::dlsym(library, "InitializeMagickEx"));
  const auto limit =
      reinterpret_cast<decltype(&SetMagickResourceLimit)>(::dlsym(library, "SetMagickResourceLimit"));
  // It sets the process's locale and its thread's OpenMP limits, which are the calling program's to choose.
  const std::string locale = std::setlocale(LC_ALL, nullptr);
  std::thread(initialise, nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr).join();
  std::setlocale(LC_ALL, locale.c_str());
  limit(PixelsResource, kMaxPixels);
  return library;
}

void* magick_function(const char* name) {
  static void* const kLibrary = load_magick();
  return ::dlsym(kLibrary, name);
}

#define MAGICK(function) reinterpret_cast<decltype(&(function))>(magick_function(#function))

using MagickImage = std::unique_ptr<Image, decltype(&DestroyImageList)>;

struct MagickStatus : ExceptionInfo {
  MagickStatus() : ExceptionInfo() { MAGICK(GetExceptionInfo)(this); }
  MagickStatus(const MagickStatus&) = delete;
  MagickStatus& operator=(const MagickStatus&) = delete;
  ~MagickStatus() { MAGICK(DestroyExceptionInfo)(this); }

  std::string text() const { return reason == nullptr ? "" : reason; }
};

// Empty for any other format. Pictures are not trusted, and some of the library's other decoders start
// programs.
std::string usual_format(std::span<const std::byte> content) {
  constexpr std::array<std::string_view, 7> kFormats{"JPEG", "PNG", "BMP", "TIFF", "BIGTIFF", "WEBP", "GIF"};
  std::array<char, MaxTextExtent> format{};
  MagickStatus status;
  if (!content.empty()) {
    MAGICK(GetMagickFileFormat)
    (reinterpret_cast<const unsigned char*>(content.data()), content.size(), format.data(), format.size(),
     &status);
  }
  return std::ranges::count(kFormats, format.data()) > 0 ? format.data() : "";
}

MagickImage read_first_frame(std::span<const std::byte> content, const std::string& format) {
  const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> info(MAGICK(CloneImageInfo)(nullptr),
                                                                     MAGICK(DestroyImageInfo));
  format.copy(info->magick, format.size());
  info->subrange = format.ends_with("TIFF") ? 2 : 1;
  MagickStatus status;
  MagickImage image(MAGICK(BlobToImage)(info.get(), content.data(), content.size(), &status),
                    MAGICK(DestroyImageList));
  // JPEG's decoder fills in what is missing, and only warns.
  require(image != nullptr && status.severity < ErrorException && !status.text().starts_with("Premature end"),
          "the image is damaged, cut short or too large: {}", status.text());
  require(!format.ends_with("TIFF") || image->next == nullptr,
          "the TIFF file holds several pictures; save each in a file of its own");
  return image;
}

// The library heeds the orientation of JPEG and TIFF files, but leaves the EXIF data of PNG and WebP unread.
OrientationType orientation_of(Image* image, std::span<const std::byte> content, const std::string& format) {
  const bool is_png = format == "PNG";
  if (!is_png && format != "WEBP") return image->orientation;
  // Both are lists of chunks, each with a tag and a size.
  for (uint64_t at = is_png ? 8 : 12; at + 8 <= content.size();) {
    const uint64_t size =
        is_png ? be32toh(read_at<uint32_t>(content, at)) : read_at<uint32_t>(content, at + 4);
    if (to_upper(as_text(content.subspan(is_png ? at + 4 : at, 4))) == "EXIF") {
      std::string exif(as_text(slice(content, at + 8, size)));
      if (!exif.starts_with("Exif")) exif.insert(0, "Exif\0", 6);
      MAGICK(SetImageProfile)(image, "EXIF", reinterpret_cast<const unsigned char*>(exif.data()),
                              exif.size());
      const ImageAttribute* const tag = MAGICK(GetImageAttribute)(image, "EXIF:Orientation");
      const int code = tag == nullptr ? 0 : tag->value[0] - '0';
      return code >= 1 && code <= 8 ? static_cast<OrientationType>(code) : UndefinedOrientation;
    }
    at += 8 + size + (is_png ? 4 : size % 2);
  }
  return UndefinedOrientation;
}

template <typename Value>
Tensor pixels_of(const Image& image, int channels) {
  constexpr uint32_t kFull = std::numeric_limits<Value>::max();
  Tensor pixels(dtype_of<Value>(),
                {static_cast<int64_t>(image.rows), static_cast<int64_t>(image.columns), channels});
  Value* next = pixels.values<Value>().data();
  std::vector<std::array<Value, 4>> row(image.columns);
  MagickStatus status;
  for (int64_t y = 0; y < pixels.shape()[0]; ++y) {
    const auto storage = sizeof(Value) == 1 ? CharPixel : ShortPixel;
    if (MAGICK(DispatchImage)(&image, 0, y, image.columns, 1, "RGBA", storage, row.data(), &status) ==
        MagickFail)
      fail("the image cannot be read: {}", status.text());
    for (std::array<Value, 4>& rgba : row) {
      const uint32_t alpha = rgba[3] = image.matte != 0 ? rgba[3] : kFull;
      if (channels < 4 && alpha < kFull) {
        for (Value& value : rgba) value = kFull - ((kFull - value) * alpha + kFull / 2) / kFull;
      }
      if (channels == 1) rgba[0] = (299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000;  // BT.601
      next = std::copy_n(rgba.begin(), channels, next);
    }
  }
  return pixels;
}

}  // namespace

bool has_image_extension(const std::filesystem::path& path) {
  constexpr std::array kExtensions{".APNG", ".ARW", ".AVIF", ".BMP",  ".CR2",  ".CR3",  ".DCM", ".DNG",
                                   ".EXR",  ".GIF", ".HDR",  ".HEIC", ".HEIF", ".JFIF", ".JP2", ".JPE",
                                   ".JPEG", ".JPG", ".JXL",  ".NEF",  ".PBM",  ".PGM",  ".PNG", ".PNM",
                                   ".PPM",  ".PSD", ".SVG",  ".TGA",  ".TIF",  ".TIFF", ".WEBP"};
  return std::ranges::count(kExtensions, to_upper(path.extension().string())) > 0;
}

bool has_image_content(const std::filesystem::path& path) {
  std::array<char, 64> start{};
  std::ifstream(path).read(start.data(), start.size());
  return !usual_format(std::as_bytes(std::span(start))).empty();
}

Tensor decode_image(std::span<const std::byte> content, int channels) {
  const std::string format = usual_format(content);
  if (format.empty()) {
    refuse_failed_download(as_text(content));
    fail("this is no JPEG, PNG, BMP, TIFF, WebP or GIF image; convert it to one of those");
  }
  MagickImage image = read_first_frame(content, format);
  if (image->colorspace == CMYKColorspace) MAGICK(TransformColorspace)(image.get(), RGBColorspace);
  // The library would hand over their numbers as if they were shares of red, green and blue.
  require(image->depth <= 16 && image->colorspace != LABColorspace,
          "the picture holds CIELAB or 32-bit values, whose scale is not known; save it as RGB or grey of 8 "
          "or 16 bits");
  const OrientationType orientation = orientation_of(image.get(), content, format);
  if (orientation > TopLeftOrientation) {
    MagickStatus status;
    image.reset(MAGICK(AutoOrientImage)(image.get(), orientation, &status));
    require(image != nullptr, "the image cannot be turned upright: {}", status.text());
  }
  return image->depth > 8 ? pixels_of<uint16_t>(*image, channels) : pixels_of<uint8_t>(*image, channels);
}

#undef MAGICK

Tensor resize_image(const Tensor& pixels, ImageSize size) {
  const Shape& given = pixels.shape();
  if (size == ImageSize{given[0], given[1]}) return pixels;
  require(size.height > 0 && size.width > 0 && size.height <= kMaxPixels / size.width,
          "an image of {}x{} pixels is empty, or past the limit of {}", size.height, size.width,
          with_commas(kMaxPixels));
  Tensor result(pixels.dtype(), {size.height, size.width, given[2]});
  const int done =
      stbir_resize(pixels.bytes().data(), given[1], given[0], 0, result.bytes().data(), size.width,
                   size.height, 0, pixels.dtype() == DType::kUint8 ? STBIR_TYPE_UINT8 : STBIR_TYPE_UINT16,
                   given[2], STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP,
                   STBIR_FILTER_TRIANGLE, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) throw std::bad_alloc();
  return result;
}

}  // namespace vtakit
