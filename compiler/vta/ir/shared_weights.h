// A layer's int8 weights. They never change, so that copies of a layer can share them.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace vtakit::accel {

class SharedWeights {
 public:
  SharedWeights() : SharedWeights(std::vector<int8_t>()) {}
  explicit SharedWeights(std::vector<int8_t> values)
      : values_(std::make_shared<const std::vector<int8_t>>(std::move(values))) {}

  const std::vector<int8_t>& values() const { return *values_; }
  int64_t size() const { return std::ssize(*values_); }
  int8_t operator[](int64_t index) const { return (*values_)[index]; }

 private:
  std::shared_ptr<const std::vector<int8_t>> values_;
};

}  // namespace vtakit::accel
