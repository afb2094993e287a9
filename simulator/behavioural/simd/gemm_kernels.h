// The products of a panel.
//
// A panel is cut into strips, a few vectors wide and with few enough terms for their weights to stay in the
// first-level cache. A strip is cut into tiles of a few rows, whose sums stay in registers throughout.
#pragma once

#include "simulator/behavioural/simd/kernels.h"
#include "simulator/behavioural/simd/vectors.h"

namespace vtakit::behavioural {

template <typename Isa>
class GemmKernels {
 public:
  using Words = Isa::Words;
  using Weights = Isa::Weights;
  using Operand = Isa::Operand;

  static void multiply(const Buffers& buffers, const PanelTask& task) { GemmKernels(buffers, task).run(); }

  // For each lane, its kth weight.
  VTAKIT_INLINE static Words pick(const Operand* weights, int k) {
    static constexpr Operand kOneHot[7]{0, 0, 0, 1, 0, 0, 0};
    return Isa::dot(Words{}, Isa::broadcast(kOneHot + 3 - k % kGroup),
                    read<Weights>(weights + k / kGroup * kGroup * kLanes));
  }

 private:
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kGroup = Isa::kGroup;
  static constexpr int kStripWeightBytes = 18 << 10;
  static constexpr int kMaxStripTerms = 36;

  template <int kColumns>
  struct DenseStrip {
    static constexpr int kWidth = kColumns;
    struct Term {
      ptrdiff_t input;
      const Operand* weights[kColumns];
    };

    int32_t* acc[kColumns];
    Words start[kColumns];
    Term terms[kMaxStripTerms];
  };

  // Each lane has an input of its own. They repeat after kPeriod lanes.
  template <int kPeriod>
  struct LanewiseStrip {
    static constexpr int kWidth = 1;
    struct Term {
      Words weights;
      ptrdiff_t input;
    };

    int32_t* acc[1];
    Words start[1];
    Term terms[kMaxStripTerms];
  };

  GemmKernels(const Buffers& buffers, const PanelTask& task)
      : task_(task),
        block_in_(buffers.block_in),
        block_out_(buffers.block_out),
        log_vectors_per_block_(__builtin_ctz(block_out_ / kLanes)),
        term_count_(static_cast<int>(task.panel.terms.size())),
        acc_(buffers.acc + task.dst * buffers.batch * block_out_),
        inp_(static_cast<const Operand*>(buffers.inp) + task.src * buffers.batch * block_in_),
        wgt_(static_cast<const Operand*>(buffers.wgt)) {}

  // From here on, a column is one vector of a panel's column.
  void run() const {
    const int columns = static_cast<int>(task_.panel.columns.size()) << log_vectors_per_block_;
    if (task_.product == Product::kDense) return dense_columns<Isa::kTileColumns>(0, columns);
    for (int column = 0; column < columns; ++column) lanewise_column<kLanes>(column);
  }

  int first_lane(int column) const { return column * kLanes & (block_out_ - 1); }
  int32_t* sums_of(int column) const {
    return acc_ + task_.panel.columns[column >> log_vectors_per_block_] + first_lane(column);
  }
  int64_t weight_index(int column, int term) const {
    return task_.wgt + task_.panel.weights[(column >> log_vectors_per_block_) * term_count_ + term];
  }
  const Operand* weights_of(int column, int64_t element) const {
    return wgt_ + (element * block_out_ + first_lane(column)) * block_in_;
  }

  // The length of equal pieces of the terms, none longer than `limit`.
  int piece_length(int limit) const {
    if (term_count_ <= limit) return term_count_;
    const int pieces = (term_count_ + limit - 1) / limit;
    return (term_count_ + pieces - 1) / pieces;
  }

  // For each lane, the sum of its weights.
  VTAKIT_INLINE Words total_of(const Operand* weights) const {
    static constexpr Operand kOnes[4]{1, 1, 1, 1};
    Words total{};
    for (int k = 0; k < block_in_; k += kGroup) {
      total = Isa::dot(total, Isa::broadcast(kOnes), read<Weights>(weights + k * kLanes));
    }
    return total;
  }

  template <int kColumns>
  void dense_columns(int column, int end) const {
    const int fitting = kStripWeightBytes / (sizeof(Operand) * kColumns * kLanes) >> __builtin_ctz(block_in_);
    const int length = piece_length(lesser(fitting, kMaxStripTerms));
    for (; column + kColumns <= end; column += kColumns) {
      for (int term = 0; term < term_count_; term += length) {
        dense_strip<kColumns>(column, term, lesser(length, term_count_ - term));
      }
    }
    if constexpr (kColumns > 1) {
      if (column < end) dense_columns<kColumns / 2>(column, end);
    }
  }

  template <int kColumns>
  void dense_strip(int column, int first_term, int terms) const {
    DenseStrip<kColumns> strip;
    for (int t = 0; t < terms; ++t) strip.terms[t].input = task_.panel.terms[first_term + t];
    for (int c = 0; c < kColumns; ++c) {
      strip.acc[c] = sums_of(column + c);
      strip.start[c] = Words{};
      for (int t = 0; t < terms; ++t) {
        const Operand* weights = weights_of(column + c, weight_index(column + c, first_term + t));
        strip.terms[t].weights[c] = weights;
        if constexpr (Isa::kInputOffset != 0) strip.start[c] -= Isa::kInputOffset * total_of(weights);
      }
    }
    run_tiles<Isa::kTileRows>(strip, terms, task_.panel.rows, task_.overwrite && first_term == 0);
  }

  template <int kPeriod>
  void lanewise_column(int column) const {
    if constexpr (kPeriod > 4) {
      if (block_in_ < kPeriod) return lanewise_column<kPeriod / 2>(column);
    }
    LanewiseStrip<kPeriod> strip;
    strip.acc[0] = sums_of(column);
    strip.start[0] = Words{};
    for (int first_term = 0; first_term < term_count_; first_term += kMaxStripTerms) {
      const int terms = lesser(kMaxStripTerms, term_count_ - first_term);
      for (int t = 0; t < terms; ++t) {
        const int64_t index = weight_index(column, first_term + t);
        const Words weights =
            task_.product == Product::kDiagonal
                ? total_of(weights_of(column, index))
                : pick(weights_of(column, index >> __builtin_ctz(block_in_)), index & (block_in_ - 1));
        strip.terms[t] = {Isa::as_lane_weights(weights),
                          task_.panel.terms[first_term + t] + (first_lane(column) & (block_in_ - 1))};
      }
      run_tiles<Isa::kTileRows>(strip, terms, task_.panel.rows, task_.overwrite && first_term == 0);
    }
  }

  template <int kRows, typename Strip>
  [[gnu::noinline]] void run_tiles(const Strip& strip, int terms, std::span<const PanelRow> rows,
                                   bool overwrite) const {
    const PanelRow* row = rows.data();
    const PanelRow* end = row + rows.size();
    for (; end - row >= kRows; row += kRows) tile<kRows>(strip, terms, row, overwrite);
    if constexpr (kRows > 1) {
      if (row != end) run_tiles<kRows / 2>(strip, terms, {row, end}, overwrite);
    }
  }

  template <int kRows, typename Strip>
  VTAKIT_INLINE void tile(const Strip& strip, int terms, const PanelRow* rows, bool overwrite) const {
    constexpr int kColumns = Strip::kWidth;
    Words sums[kRows][kColumns];
    const Operand* inputs[kRows];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      inputs[r] = inp_ + rows[r].src;
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) sums[r][c] = Isa::kInputOffset == 0 ? Words{} : strip.start[c];
    }

    const auto* term = strip.terms;
    do {
      add_term(strip, *term, inputs, sums);
    } while (++term != strip.terms + terms);

    // Adding only now, one vector at a time, is right even where two sums share a place.
    if (overwrite) {
      write_sums<true>(strip.acc, rows, sums);
    } else {
      write_sums<false>(strip.acc, rows, sums);
    }
  }

  template <bool kOverwrite, int kRows, int kColumns>
  VTAKIT_INLINE static void write_sums(int32_t* const (&acc)[kColumns], const PanelRow* rows,
                                       const Words (&sums)[kRows][kColumns]) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const ptrdiff_t offset = rows[r].dst;
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) {
        auto* place = reinterpret_cast<Words*>(acc[c] + offset);
        *place = kOverwrite ? sums[r][c] : sums[r][c] + *place;
      }
    }
  }

  template <int kRows, int kColumns>
  VTAKIT_INLINE void add_term(const DenseStrip<kColumns>& /*strip*/, const DenseStrip<kColumns>::Term& term,
                              const Operand* const (&inputs)[kRows], Words (&sums)[kRows][kColumns]) const {
    ptrdiff_t quad = 0;
    do {
#pragma GCC unroll 2
      for (int group = 0; group < 4; group += kGroup) {
        const ptrdiff_t k = quad + group;
        Weights weights[kColumns];
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c) weights[c] = read<Weights>(term.weights[c] + k * kLanes);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const auto group_of_inputs = Isa::broadcast(inputs[r] + term.input + k);
#pragma GCC unroll 8
          for (int c = 0; c < kColumns; ++c) sums[r][c] = Isa::dot(sums[r][c], group_of_inputs, weights[c]);
        }
      }
    } while ((quad += 4) != block_in_);
  }

  template <int kPeriod>
  static constexpr int repeated(int lane) {
    return lane % kPeriod;
  }

  template <int kRows, int kPeriod>
  VTAKIT_INLINE static void add_term(const LanewiseStrip<kPeriod>& /*strip*/,
                                     const LanewiseStrip<kPeriod>::Term& term,
                                     const Operand* const (&inputs)[kRows], Words (&sums)[kRows][1]) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      // Flipping the bits above the offset's takes the offset off a byte that was sign-extended with it.
      const Words values = Isa::widen(inputs[r] + term.input) ^ -Isa::kInputOffset;
      sums[r][0] =
          Isa::multiply_add(sums[r][0], shuffle<kLanes, repeated<kPeriod>>(values, values), term.weights);
    }
  }

  const PanelTask& task_;
  int block_in_;
  int block_out_;
  int log_vectors_per_block_;
  int term_count_;
  int32_t* acc_;
  const Operand* inp_;
  const Operand* wgt_;
};

}  // namespace vtakit::behavioural
