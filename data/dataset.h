// Samples for a model's inputs, from arrays, files and folders. Files are read as their samples are needed.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "data/parts.h"

namespace vtakit {

// An array, or a .npy, .npz, ONNX .pb, PNG or JPEG file, or a folder with such files at any depth.
struct DataSource {
  std::string input;  // Empty for the next input in order, or for a model's only one.
  std::variant<std::filesystem::path, Tensor> data;
};

// One thread at a time may use a dataset.
class Dataset {
 public:
  // The sources of one input follow one another. An input of one sample is shared by all those of the others.
  // Fails if there is no sample, or if an array does not fit its port.
  Dataset(std::span<const runtime::Port> ports, std::span<const DataSource> sources,
          const ImageOptions& images = {});

  int64_t size() const { return size_; }
  // A tensor for each port, of the shape that it has in the first sample.
  std::vector<Tensor> sample(int64_t index) const;
  // "photos/cat.png" or "x.npy, sample 7", for messages.
  std::string origin(int64_t index) const;
  // For each port, all its samples along the first axis.
  std::vector<Tensor> stacked() const;

 private:
  struct Place {
    size_t part;
    int64_t index;
  };

  // All the samples of one input.
  struct Series {
    std::vector<DataPart> parts;
    std::vector<Place> places;
    Shape shape;

    const Place& place(int64_t index) const { return places[index % std::ssize(places)]; }
    Tensor read(int64_t index) const;
    std::string origin(int64_t index) const;
  };

  std::vector<Series> series_;
  int64_t size_ = 0;
};

// The files that are read for the samples at `path`.
std::vector<std::filesystem::path> sample_files(const std::filesystem::path& path);

}  // namespace vtakit
