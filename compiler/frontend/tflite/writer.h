// Appends ONNX's nodes to a source graph.
#pragma once

#include <functional>
#include <string>

#include "compiler/frontend/source/source.h"
#include "compiler/frontend/tflite/file/model.h"

namespace vtakit::tflite {

inline constexpr int64_t kOpset = 20;

// The name of a value.
using Name = std::string;

// What all writers of one model share.
struct Draft {
  Budget& budget;
  importer::SourceModel model{.opset = kOpset};
  importer::SourceGraph* graph = &model.graph;  // Where nodes go now.
  int64_t names = 0;
};

// Nodes and values are named after `layer`.
class Writer {
 public:
  Writer(Draft& draft, std::string layer) : draft_(draft), layer_(std::move(layer)) {}

  const std::string& layer() const { return layer_; }
  Budget& budget() const { return draft_.budget; }

  Name add(std::string op, Texts inputs, Attributes attributes = {});
  // The node's name and outputs are filled in.
  Texts add(importer::SourceNode node, size_t output_count);
  // The body of a Loop, a Scan or an If: all that is added while `write` runs, which takes the names of the
  // body's inputs and gives those of its outputs.
  importer::SourceGraph body(size_t input_count, const std::function<Texts(const Texts&)>& write);

  Name constant(Tensor tensor);
  Name ints(const Ints& values) { return constant(Tensor::of({std::ssize(values)}, values)); }
  Name integer(int64_t value) { return constant(Tensor::of<int64_t>({}, {value})); }
  Name scalar(double value, DType dtype = DType::kFloat32);

  Name cast(const Name& x, DType dtype) { return add("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}}); }
  Name transpose(const Name& x, const Ints& order) { return add("Transpose", {x}, {{"perm", order}}); }
  Name reshape(const Name& x, const Ints& shape) { return add("Reshape", {x, ints(shape)}); }
  Name unsqueeze(const Name& x, int64_t axis) { return add("Unsqueeze", {x, ints({axis})}); }
  Name concat(Texts parts, int64_t axis) { return add("Concat", std::move(parts), {{"axis", axis}}); }
  Name clip(const Name& x, double low, double high, DType dtype = DType::kFloat32);
  Name slice(const Name& x, int64_t axis, int64_t begin, int64_t end, int64_t step = 1);
  // The slice at `index`, without that axis.
  Name pick(const Name& x, int64_t axis, int64_t index);
  // The sizes of the axes from `begin` up to `end`.
  Name sizes(const Name& x, int64_t begin, int64_t end = INT32_MAX);

  Name quantize(const Name& real, const Grid& grid, DType dtype);
  Name dequantize(const Name& integers, const Grid& grid, DType dtype);

 private:
  Name fresh_name();
  Name convert(std::string op, const Name& x, const Grid& grid, DType dtype);

  Draft& draft_;
  std::string layer_;
};

}  // namespace vtakit::tflite
