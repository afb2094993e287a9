// The part of a term's weights that is loaded as one, and its layout in WGT.
#pragma once

#include "compiler/vta/schedule/workload.h"
#include "support/files.h"

namespace vtakit::accel {

// Lies as [output block][tap][input block]. Only the blocks that hold weights are kept: a grouped
// convolution's are few. Of uniform weights, only the distinct blocks are kept. For the sliding window it
// lies as [block][element of the walk], and gathered by rows as [input block][output block].
class WeightChunk {
 public:
  struct Bounds {
    Span output_blocks;
    Span input_blocks;
    // Of the kernel. Uniform weights serve any taps.
    Slice rows;
    Slice columns;
  };

  WeightChunk(const Workload& workload, Term term, const Bounds& bounds, const WindowWalk* walk = nullptr);

  const Term& term() const { return term_; }
  const Bounds& bounds() const { return bounds_; }
  Memory memory() const { return memory_; }
  const std::optional<WindowWalk>& walk() const { return walk_; }
  int64_t elements() const { return elements_; }
  // Those in DRAM. The LOAD itself writes a walk's zeros.
  int64_t stored_elements() const { return elements_ - (walk_ ? block_pairs_ : 0); }
  // The pairs of an output block and an input block that hold weights.
  int64_t block_pairs() const { return block_pairs_; }

  // Output blocks count from the chunk's first, and taps in row-major order from its first.
  Span inputs_of(int64_t output_block) const { return outputs_[output_block].input_blocks; }
  // The element, or in depthwise mode the vector, counted from the first that is loaded.
  int64_t index(int64_t output_block, int64_t tap, int64_t input_block) const {
    const auto& [inputs, first_entry] = outputs_[output_block];
    if (term_.runtime_memory == Memory::kWgtRows)
      return (input_block - inputs.begin) * std::ssize(outputs_) + output_block;
    const int64_t entry = first_entry + input_block - inputs.begin;
    return uniform_indices_.empty() ? entry + tap * inputs.size() : uniform_indices_[entry];
  }

  // The WGT elements of uniform weights. Empty for all others.
  const Bytes& uniform_elements() const { return uniform_elements_; }
  // Writes stored weights into `elements` of memory(), which must be zero.
  void pack(const Config& config, std::byte* elements) const;

 private:
  struct OutputBlock {
    Span input_blocks;
    int64_t first_entry;
  };

  void pack_bytes(const Config& config, std::byte* elements) const;
  void pack_walk(const Config& config, std::byte* elements) const;
  void pack_uniform(const Config& config);

  Term term_;
  Extent kernel_;
  Bounds bounds_;
  std::optional<WindowWalk> walk_;
  Memory memory_;
  int64_t elements_ = 0;
  int64_t block_pairs_ = 0;
  std::vector<OutputBlock> outputs_;
  std::vector<int64_t> uniform_indices_;  // for each entry
  Bytes uniform_elements_;
};

}  // namespace vtakit::accel
