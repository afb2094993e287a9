// How a tensor varies over the samples, channel by channel.
#pragma once

#include <span>
#include <vector>

#include "compiler/graph/attributes.h"
#include "support/tensor.h"

namespace vtakit::quantize {

class Variation {
 public:
  Variation(const Shape& shape, int64_t channel_axis);

  // Values that are no finite numbers are left out.
  void add(std::span<const float> values);

  // How many neighbouring elements belong to one channel.
  int64_t run() const { return run_; }

  // For each channel, the power in one sample of what varies between samples. If nothing does, as when there
  // is only one, it is what varies within the sample.
  Reals signals() const;

  // For each channel, a number from 0 up that it shares with the channels of like size.
  std::vector<size_t> bands() const;

 private:
  // Count, mean, and the sum of squared distances from the mean.
  struct Moments {
    double count = 0;
    double mean = 0;
    double spread = 0;

    void merge(const Moments& other);
  };

  size_t channel_of(size_t element) const { return element / run_ % is_probability_.size(); }
  std::vector<Moments> channel_moments() const;

  int64_t run_;
  int64_t samples_ = 0;
  std::vector<Moments> elements_;
  std::vector<bool> is_probability_;  // For each channel, whether it has stayed between 0 and 1.
  Reals zeros_;                       // For each channel, how many of its values were 0.
};

}  // namespace vtakit::quantize
