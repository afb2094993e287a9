#include "compiler/vta/schedule/weight_chunk.h"

#include <cstring>

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Calls write(offset, channel, first_in_group, count) for each run of weights in the block at `index`. A
// weight vector is a column of an element.
template <typename Write>
void for_each_run(const Config& config, const Term& term, int64_t output_block, int64_t input_block,
                  int64_t index, Write&& write) {
  const int64_t block_in = config.block_in();
  const int64_t block_out = config.block_out();
  const Span block{input_block * block_in, (input_block + 1) * block_in};
  const Span channels = Span{output_block * block_out, (output_block + 1) * block_out}.within(term.outputs);
  Span group;
  for (int64_t channel = channels.begin, next_group = channel; channel < channels.end; ++channel) {
    if (channel == next_group) {
      group = term.inputs_of({channel, channel + 1});
      next_group = term.outputs.begin + round_up(channel - term.outputs.begin + 1, term.group_outputs);
    }
    const Span run = group.within(block);
    if (run.empty()) continue;
    const int64_t element = term.depthwise ? index >> config.log_block_in : index;
    const int64_t column = term.depthwise ? index & (block_in - 1) : run.begin - block.begin;
    write(((element - output_block) * block_out + channel) * block_in + column, channel,
          run.begin - group.begin, run.size());
  }
}

int64_t elements_for(const Config& config, const Term& term, int64_t blocks) {
  return term.depthwise ? ceil_div(blocks, config.block_in()) : blocks;
}

std::shared_ptr<const int8_t> spelt_out(const Term& uniform, Extent kernel) {
  const auto values =
      std::make_shared<std::vector<int8_t>>(uniform.outputs.end * kernel.area(), uniform.uniform_weight);
  return {values, values->data()};
}

}  // namespace

WeightChunk::WeightChunk(const Workload& workload, Term term, const Bounds& bounds, const WindowWalk* walk)
    : term_(std::move(term)),
      kernel_(workload.stencil().kernel),
      bounds_(bounds),
      memory_(term_.weights != nullptr && walk == nullptr ? workload.weight_memory() : Memory::kWgt) {
  if (walk != nullptr) {
    walk_ = *walk;
    if (term_.is_uniform()) term_.weights = spelt_out(term_, kernel_);
  }
  const int64_t taps = term_.is_uniform() ? 1 : bounds.rows.count * bounds.columns.count;
  for (int64_t block = bounds.output_blocks.begin; block < bounds.output_blocks.end; ++block) {
    const Span inputs = workload.input_blocks(term_, {block, block + 1}).within(bounds.input_blocks);
    outputs_.push_back({inputs, taps * block_pairs_});
    block_pairs_ += inputs.size();
  }
  if (term_.is_uniform()) {
    pack_uniform(workload.config());
  } else {
    elements_ = walk_ ? walk_->elements() * block_pairs_
                      : elements_for(workload.config(), term_, taps * block_pairs_);
  }
}

void WeightChunk::pack(const Config& config, std::byte* elements) const {
  if (walk_) return pack_walk(config, elements);
  if (memory_ == Memory::kWgt) return pack_bytes(config, elements);
  Bytes bytes(elements_ * config.element_bytes(Memory::kWgt));
  pack_bytes(config, bytes.data());
  for (size_t at = 0; at < bytes.size(); at += 2)
    elements[at / 2] = (bytes[at] & std::byte{15}) | bytes[at + 1] << 4;
}

void WeightChunk::pack_bytes(const Config& config, std::byte* elements) const {
  const int8_t* weights = term_.weights.get();
  int64_t entry = 0;
  for (int64_t block = 0; block < std::ssize(outputs_); ++block) {
    for (int64_t ty = 0; ty < bounds_.rows.count; ++ty) {
      for (int64_t tx = 0; tx < bounds_.columns.count; ++tx) {
        const int64_t tap = bounds_.rows.at(ty) * kernel_.x + bounds_.columns.at(tx);
        const auto copy = [&](int64_t offset, int64_t channel, int64_t first, int64_t count) {
          std::memcpy(elements + offset,
                      weights + (channel * kernel_.area() + tap) * term_.group_inputs + first, count);
        };
        for (int64_t input = inputs_of(block).begin; input < inputs_of(block).end; ++input) {
          for_each_run(config, term_, bounds_.output_blocks.begin + block, input, entry++, copy);
        }
      }
    }
  }
}

// A weight's column says how many steps ago its tap was read. Odd lanes have theirs after those of even ones.
void WeightChunk::pack_walk(const Config& config, std::byte* elements) const {
  const int64_t block = config.block_out();
  const Span channels =
      Span{bounds_.output_blocks.begin * block, bounds_.output_blocks.end * block}.within(term_.outputs);
  for (const Span rows : Span{0, kernel_.y}.pieces(walk_->band_taps().y)) {
    for (const Span columns : Span{0, kernel_.x}.pieces(walk_->band_taps().x)) {
      const Band band = walk_->band({rows.size(), columns.size()});
      for (int64_t tap = 0; tap < band.taps(); ++tap) {
        const auto [y, x] = walk_->oriented(tap / band.breadth, tap % band.breadth);
        const int64_t in_kernel =
            bounds_.rows.at(rows.begin + y) * kernel_.x + bounds_.columns.at(columns.begin + x);
        const int64_t in_block = walk_->first_element({rows.begin, columns.begin}) - 1 + band.element_of(tap);
        const int64_t age = band.step_of(band.element_of(tap)) - tap;
        for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
          const int64_t element = (channel - channels.begin) / block * (walk_->elements() - 1) + in_block;
          elements[(element * block + channel % block) * block + channel % 2 * band.window + age] =
              static_cast<std::byte>(term_.weights.get()[channel * kernel_.area() + in_kernel]);
        }
      }
    }
  }
}

void WeightChunk::pack_uniform(const Config& config) {
  // Two blocks are equal if their runs are.
  std::vector<std::vector<int64_t>> distinct;
  for (int64_t block = 0; block < std::ssize(outputs_); ++block) {
    for (int64_t input = inputs_of(block).begin; input < inputs_of(block).end; ++input) {
      const auto visit = [&](int64_t index, auto&& write) {
        for_each_run(config, term_, bounds_.output_blocks.begin + block, input, index,
                     [&](int64_t offset, int64_t, int64_t, int64_t count) { write(offset, count); });
      };
      std::vector<int64_t> runs;
      visit(0, [&](int64_t offset, int64_t count) { runs.insert(runs.end(), {offset, count}); });
      const int64_t index =
          uniform_indices_.emplace_back(std::ranges::find(distinct, runs) - distinct.begin());
      if (index < std::ssize(distinct)) continue;
      distinct.push_back(std::move(runs));
      elements_ = elements_for(config, term_, index + 1);
      uniform_elements_.resize(elements_ * config.element_bytes(Memory::kWgt));
      visit(index, [&](int64_t offset, int64_t count) {
        std::memset(&uniform_elements_[offset], term_.uniform_weight, count);
      });
    }
  }
}

}  // namespace vtakit::accel
