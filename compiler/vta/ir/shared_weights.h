// A layer's weights, of up to 8 bits and a byte each. They never change, so that copies of a layer can share
// them.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "compiler/vta/ir/types.h"

namespace vtakit::accel {

class SharedWeights {
 public:
  SharedWeights() : SharedWeights(std::vector<int8_t>()) {}
  explicit SharedWeights(std::vector<int8_t> values, IntType type = kInt8)
      : values_(std::make_shared<const std::vector<int8_t>>(std::move(values))), type_(type) {}

  const std::vector<int8_t>& values() const { return *values_; }
  IntType type() const { return type_; }
  int64_t size() const { return std::ssize(*values_); }
  int8_t operator[](int64_t index) const { return (*values_)[index]; }

 private:
  std::shared_ptr<const std::vector<int8_t>> values_;
  IntType type_;
};

}  // namespace vtakit::accel
