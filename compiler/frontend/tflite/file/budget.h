// Bounds the memory that reading one file takes.
#pragma once

#include <cstdint>

#include "support/error.h"
#include "support/text.h"

namespace vtakit::tflite {

// Many records of a FlatBuffer may point at one list, many operators at one subgraph, and a sparse tensor may
// have any size. So a small file can stand for a vast model.
class Budget {
 public:
  explicit Budget(int64_t file_bytes) : limit_bytes_((int64_t{256} << 20) + 32 * file_bytes) {}

  void spend(int64_t bytes) {
    spent_bytes_ += bytes;
    if (spent_bytes_ > limit_bytes_)
      fail("unpacked, the model is past the limit of {} for a file of its size", format_bytes(limit_bytes_));
  }
  // For a struct of ours, with its share of a container.
  void spend_on_records(int64_t count) { spend(256 * count); }

 private:
  int64_t limit_bytes_;
  int64_t spent_bytes_ = 0;
};

}  // namespace vtakit::tflite
