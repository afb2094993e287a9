#include "data/dataset.h"

#include <algorithm>

#include "runtime/module/samples.h"
#include "support/text.h"

namespace vtakit {
namespace {

using runtime::Port;

bool is_archive(const DataSource& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source.data);
  return path != nullptr && to_upper(path->extension().string()) == ".NPZ";
}

// For each port, its sources in order.
std::vector<std::vector<const DataSource*>> assign(std::span<const Port> ports,
                                                   std::span<const DataSource> sources) {
  // An archive has an array for each input.
  const bool serve_all = std::ranges::all_of(sources, [&](const DataSource& source) {
    return source.input.empty() && (ports.size() == 1 || is_archive(source));
  });
  std::vector<std::string> names;
  std::vector<std::vector<const DataSource*>> groups;
  for (const DataSource& source : sources) {
    const bool starts_group =
        serve_all ? groups.empty() : source.input.empty() || std::ranges::count(names, source.input) == 0;
    if (starts_group) {
      names.push_back(source.input);
      groups.emplace_back();
    }
    groups[starts_group ? groups.size() - 1 : std::ranges::find(names, source.input) - names.begin()]
        .push_back(&source);
  }
  if (serve_all && !groups.empty()) return {ports.size(), groups[0]};
  std::vector<std::vector<const DataSource*>> assigned;
  for (const size_t group : runtime::match_inputs(ports, names)) assigned.push_back(groups[group]);
  return assigned;
}

std::vector<DataPart> parts_of(const Port& port, const DataSource& source, const ImageOptions& images) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source.data))
    return file_parts(port, *path, images);
  return {
      array_part(port, fmt::format("the array for '{}'", port.name), std::get<Tensor>(source.data), images)};
}

}  // namespace

Dataset::Dataset(std::span<const Port> ports, std::span<const DataSource> sources,
                 const ImageOptions& images) {
  validate(images);
  require(!ports.empty(), "the model has no inputs");
  require(!sources.empty(), "the list of samples is empty");
  const auto assigned = assign(ports, sources);
  for (size_t input = 0; input < ports.size(); ++input) {
    Series& series = series_.emplace_back();
    for (const DataSource* source : assigned[input]) {
      for (DataPart& part : parts_of(ports[input], *source, images)) {
        for (int64_t index = 0; index < part.samples; ++index)
          series.places.push_back({series.parts.size(), index});
        series.parts.push_back(std::move(part));
      }
    }
    series.shape = series.parts[0].read(0).shape();
    size_ = std::max(size_, std::ssize(series.places));
  }
  for (size_t input = 0; input < ports.size(); ++input) {
    const int64_t count = std::ssize(series_[input].places);
    require(count == size_ || count == 1, "input '{}' has {} samples, but another has {}", ports[input].name,
            count, size_);
  }
}

std::vector<Tensor> Dataset::sample(int64_t index) const {
  std::vector<Tensor> tensors;
  for (const Series& series : series_) tensors.push_back(series.read(index));
  return tensors;
}

std::string Dataset::origin(int64_t index) const {
  std::string text;
  for (const Series& series : series_) text += (text.empty() ? "" : " and ") + series.origin(index);
  return text;
}

std::vector<Tensor> Dataset::stacked() const {
  std::vector<Tensor> stacks;
  for (const Series& series : series_) {
    const int64_t count = std::ssize(series.places);
    Shape shape = series.shape;
    if (count > 1) (shape.empty() ? shape.emplace_back(1) : shape[0]) *= count;
    Tensor& stack = stacks.emplace_back(series.read(0).dtype(), shape);
    auto next = stack.bytes().begin();
    for (int64_t index = 0; index < count; ++index) {
      const Tensor sample = series.read(index);
      next = std::ranges::copy(sample.bytes(), next).out;
    }
  }
  return stacks;
}

Tensor Dataset::Series::read(int64_t index) const {
  Tensor sample = parts[place(index).part].read(place(index).index);
  if (sample.shape() != shape) {
    fail("{} has the shape {}, but {} has {}; samples need one size, which --resize gives to images",
         origin(index), format_shape(sample.shape()), origin(0), format_shape(shape));
  }
  return sample;
}

std::string Dataset::Series::origin(int64_t index) const {
  const DataPart& part = parts[place(index).part];
  return part.samples == 1 ? part.name : fmt::format("{}, sample {}", part.name, place(index).index);
}

}  // namespace vtakit
