// LSTM, RNN and SVDF, written out as products and gates: ONNX's own have no projection, layer normalisation,
// clipped cell or rounding.
#include <array>
#include <functional>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

// Takes one row of each sequence and the states, and gives the next states. The first of them is its result.
using Cell = std::function<Texts(const Texts& rows, const Texts& states)>;

// A longer sequence would take too long to compile step by step.
constexpr int64_t kMaxUnrolledSteps = 256;

Name on_grid(Call& call, const Name& real, const Grid& grid, DType dtype) {
  return call.dequantize(call.quantize(real, grid, dtype), grid, dtype);
}

Name on_grid_of(Call& call, const Name& real, const TensorInfo& tensor) {
  return is_quantised(tensor) ? on_grid(call, real, *tensor.grid, tensor.dtype) : real;
}

// By its own scale, if it is an integer.
Name real_bias(Call& call, size_t input) {
  const std::optional<Grid>& grid = call.info(input).grid;
  if (!grid) return call.real(input);
  call.budget().spend(std::ssize(grid->scales) * size_of(DType::kFloat32));
  const Name scales = call.constant(Tensor::of({std::ssize(grid->scales)}, grid->scales));
  return call.add("Mul", {call.cast(call.stored(input), DType::kFloat32), scales});
}

// The weights at `input`, which are [output][input], as the right side of a MatMul.
Name matrix(Call& call, size_t input) {
  require(call.rank(input) == 2, "input {} has the shape {}, and must be a matrix", input,
          format_shape(call.info(input).shape));
  return call.weights(input, {1, 0});
}

// Each step is written out, since the accelerator runs nothing inside a loop. A state of zero has no name.
Name unroll(Call& call, const Texts& sequences, Texts& states, int64_t time_axis, const Cell& cell) {
  Texts results;
  for (int64_t step = 0; step < call.info(0).shape[time_axis]; ++step) {
    Texts rows;
    for (const Name& sequence : sequences) rows.push_back(call.pick(sequence, time_axis, step));
    states = cell(rows, states);
    results.push_back(call.unsqueeze(states[0], time_axis));
  }
  return call.concat(results, time_axis);
}

Name scan(Call& call, const Texts& sequences, Texts& states, int64_t time_axis, const Cell& cell) {
  // The file's states are those of one sample, where the batch may be open.
  const Name column =
      call.concat({call.sizes(sequences[0], 1 - time_axis, 2 - time_axis), call.ints({1})}, 0);
  Texts inputs;
  for (const Name& state : states) inputs.push_back(call.add("Expand", {state, column}));
  inputs.insert(inputs.end(), sequences.begin(), sequences.end());
  const importer::SourceGraph body = call.body(inputs.size(), [&](const Texts& given) {
    const auto rows = given.begin() + std::ssize(states);
    Texts outputs = cell({rows, given.end()}, {given.begin(), rows});
    outputs.push_back(outputs[0]);
    return outputs;
  });
  const Attributes attributes{{"num_scan_inputs", std::ssize(sequences)},
                              {"scan_input_axes", Ints(sequences.size(), time_axis)},
                              {"scan_output_axes", Ints{time_axis}}};
  states = call.add({.op = "Scan", .inputs = inputs, .attributes = attributes, .graphs = {{"body", body}}},
                    states.size() + 1);
  Name results = states.back();
  states.pop_back();
  return results;
}

// Runs the cell over input 0, which is one step or a sequence, and gives the operator's result.
void recur(Call& call, const Texts& sequences, const std::vector<size_t>& state_inputs, const Cell& cell) {
  const TensorInfo& x = call.info(0);
  const bool is_sequence = call.operation().op.starts_with("UNIDIRECTIONAL");
  require(call.rank(0) == (is_sequence ? 3 : 2), "its input has the shape {}", format_shape(x.shape));
  const int64_t time_axis = call.option("time_major") != 0 ? 0 : 1;
  const int64_t steps = (x.signature.empty() ? x.shape : x.signature)[time_axis];
  const bool loops = is_sequence && !(is_quantised(x) && steps > 0 && steps <= kMaxUnrolledSteps);

  Texts states;
  for (const size_t input : state_inputs)
    states.push_back(!loops && call.is_fresh(input) ? Name() : call.real(input));
  if (!is_sequence) states = cell(sequences, states);
  call.give(!is_sequence ? states[0] : (loops ? scan : unroll)(call, sequences, states, time_axis, cell));
  for (size_t k = 0; k < states.size(); ++k) call.update_state(state_inputs[k], states[k]);
}

// Its inputs are the data, its weights, the state's weights, a bias and the state.
void rnn(Call& call) {
  const Name sums = call.add("Add", {call.add("MatMul", {call.real(0), matrix(call, 1)}), call.real(3)});
  const Name recurrent = matrix(call, 2);
  recur(call, {sums}, {4}, [&](const Texts& rows, const Texts& states) {
    const Name sum =
        states[0].empty() ? rows[0] : call.add("Add", {rows[0], call.add("MatMul", {states[0], recurrent})});
    return Texts{call.activate(sum, call.option("cell_activation"))};
  });
}

// An integer LSTM rounds as TFLite's does: gates and the cell to 16 bits, and the hidden state to its own
// type.
class Lstm {
 public:
  explicit Lstm(Call& call) : call_(call), is_integer_(is_quantised(call.info(0))) {
    // Without an input gate, what the forget gate lets go is let in.
    for (size_t gate = call.has(kInputWeights + kInput) ? kInput : kForget; gate <= kOutput; ++gate) {
      Gate& own = gates_[gate];
      own.recurrent = matrix(call, kRecurrentWeights + gate);
      own.bias = real_bias(call, kBiases + gate);
      if (call.has(kGains + gate)) own.gain = call.real(kGains + gate);
      const size_t peephole = kPeepholes + std::min<size_t>(gate, 2);
      if (gate != kCandidate && call.has(peephole)) own.peephole = call.weights(peephole);
      own.weights = matrix(call, kInputWeights + gate);
      own.sequence = sequences_.size();
      if (!is_integer_) sequences_.push_back(share_of_input(gate, call.real(0)));
    }
    if (is_integer_) sequences_ = {call.stored(0)};
    if (call.has(kProjection)) projection_ = matrix(call, kProjection);
    if (call.has(kProjectionBias)) projection_bias_ = real_bias(call, kProjectionBias);
  }

  void translate() {
    recur(call_, sequences_, {kHiddenState, kCellState},
          [&](const Texts& rows, const Texts& states) { return step(rows, states[0], states[1]); });
  }

 private:
  enum GateNumber : uint8_t { kInput, kForget, kCandidate, kOutput };
  // Where the operator's inputs are. A run of them has one for each gate, but the candidate has no peephole.
  static constexpr size_t kInputWeights = 1, kRecurrentWeights = 5, kPeepholes = 9, kBiases = 12,
                          kProjection = 16, kProjectionBias = 17, kHiddenState = 18, kCellState = 19,
                          kGains = 20;

  struct Gate {
    size_t sequence = 0;
    Name weights;
    Name recurrent;
    Name bias;
    Name peephole;
    Name gain;  // Of layer normalisation.
  };

  // The file has the grids of the four gates ahead of their normalisation, and that ahead of the projection.
  const TensorInfo* intermediate(size_t index) const {
    const bool has_grids = call_.operation().intermediates.size() == 5 && call_.intermediate(index).grid;
    return has_grids ? &call_.intermediate(index) : nullptr;
  }

  Name fixed_point(const Name& x, float scale) {
    return is_integer_ ? on_grid(call_, x, {{scale}, {0}}, DType::kInt16) : x;
  }
  Name as_fraction(const Name& x) { return fixed_point(x, 0x1p-15F); }
  Name as_sum(const Name& x, size_t gate) {
    if (gates_[gate].gain.empty()) return fixed_point(x, 0x1p-12F);
    return intermediate(gate) != nullptr ? fixed_point(x, intermediate(gate)->grid->scales[0]) : x;
  }

  Name clipped(const Name& x, std::string_view option) {
    const double limit = call_.real_option(option);
    return limit > 0 ? call_.clip(x, -limit, limit) : x;
  }

  Name squashed(const Name& x) {
    return is_integer_ ? as_fraction(call_.add("Tanh", {x}))
                       : call_.activate(x, call_.option("cell_activation"));
  }

  Name share_of_input(size_t gate, const Name& x) {
    const Gate& own = gates_[gate];
    const Name product = call_.add("MatMul", {x, own.weights});
    return as_sum(own.gain.empty() ? call_.add("Add", {product, own.bias}) : product, gate);
  }

  Name opening(size_t gate, const Texts& rows, const Name& hidden, const Name& cell) {
    const Gate& own = gates_[gate];
    const TensorInfo& x = call_.info(0);
    Name sum =
        is_integer_ ? share_of_input(gate, call_.dequantize(rows[0], *x.grid, x.dtype)) : rows[own.sequence];
    if (!hidden.empty())
      sum = as_sum(call_.add("Add", {call_.add("MatMul", {hidden, own.recurrent}), sum}), gate);
    if (!own.peephole.empty() && !cell.empty())
      sum = as_sum(call_.add("Add", {sum, call_.add("Mul", {cell, own.peephole})}), gate);
    if (!own.gain.empty())
      sum = fixed_point(call_.add("LayerNormalization", {sum, own.gain, own.bias}, {{"epsilon", 1e-8}}),
                        0x1p-12F);
    return gate == kCandidate ? squashed(sum) : as_fraction(call_.add("Sigmoid", {sum}));
  }

  Texts step(const Texts& rows, const Name& hidden, const Name& old_cell) {
    const Name kept = opening(kForget, rows, hidden, old_cell);
    const Name admitted = gates_[kInput].recurrent.empty()
                              ? as_fraction(call_.add("Sub", {call_.scalar(1), kept}))
                              : opening(kInput, rows, hidden, old_cell);
    const auto as_cell = [&](const Name& x) { return on_grid_of(call_, x, call_.info(kCellState)); };
    Name cell = call_.add("Mul", {admitted, opening(kCandidate, rows, hidden, old_cell)});
    if (!old_cell.empty())
      cell = call_.add("Add", {as_cell(cell), as_cell(call_.add("Mul", {kept, old_cell}))});
    cell = as_cell(clipped(cell, "cell_clip"));

    Name result = call_.add("Mul", {opening(kOutput, rows, hidden, cell), squashed(cell)});
    if (!projection_.empty()) {
      if (intermediate(4) != nullptr) result = on_grid_of(call_, result, *intermediate(4));
      result = call_.add("MatMul", {result, projection_});
      if (!projection_bias_.empty()) result = call_.add("Add", {result, projection_bias_});
      result = clipped(result, "projection_clip");
    }
    return {on_grid_of(call_, result, call_.info(kHiddenState)), cell};
  }

  Call& call_;
  bool is_integer_;
  std::array<Gate, 4> gates_;
  // In float, the input's share of each gate, for all steps at once. In integers the input itself, since each
  // step's share then stays on the accelerator.
  Texts sequences_;
  Name projection_;
  Name projection_bias_;
};

// One step, with one matrix for all gates. Its inputs are the data, the hidden state, the weights, their bias
// and the cell. Its outputs are the two states and two temporaries.
void basic_lstm(Call& call) {
  const Name both = on_grid_of(call, call.concat({call.real(0), call.real(1)}, -1), call.info(0));
  const Name sums = call.add("Add", {call.add("MatMul", {both, matrix(call, 2)}), real_bias(call, 3)});
  const Texts gates = call.add({.op = "Split",
                                .inputs = {on_grid_of(call, sums, call.result(3))},
                                .attributes = {{"axis", -1}, {"num_outputs", 4}}},
                               4);
  const auto gated = [&](size_t gate, const Name& x) {
    return call.add("Mul", {call.add("Sigmoid", {gates[gate]}), x});
  };
  const Name cell = call.add("Add", {gated(0, call.add("Tanh", {gates[1]})), gated(2, call.real(4))});
  call.give(gated(3, call.add("Tanh", {cell})));
  call.give(cell, {}, 1);
}

void lstm(Call& call) { call.option("basic") != 0 ? basic_lstm(call) : Lstm(call).translate(); }

// Each filter projects the input to one number, and weighs the last few of those. `rank` filters add up to a
// unit. Its inputs are the data, the two sets of weights, a bias and the state.
void svdf(Call& call) {
  const Shape& taps = call.info(2).shape;
  const int64_t rank = call.option("rank");
  require(taps.size() == 2 && taps[1] > 0 && rank > 0 && taps[0] > 0 && taps[0] % rank == 0,
          "it has rank {} and time weights of {}", rank, format_shape(taps));
  const Name newest = on_grid_of(call, call.add("MatMul", {call.real(0), matrix(call, 1)}), call.info(4));
  const Name older = call.slice(call.reshape(call.real(4), {-1, taps[0], taps[1]}), 2, 1, INT64_MAX);
  const Name memory = call.concat({older, call.unsqueeze(newest, 2)}, 2);
  const Name terms =
      call.reshape(call.add("Mul", {memory, call.weights(2)}), {-1, taps[0] / rank, rank * taps[1]});
  Name sums = call.add("ReduceSum", {terms, call.ints({2})}, {{"keepdims", 0}});
  if (call.has(3)) {
    const bool is_integer = call.info(4).grid && call.info(2).grid;
    const double step = is_integer ? double{call.info(4).grid->scales[0]} * call.info(2).grid->scales[0] : 1;
    sums = call.add("Add",
                    {sums, call.add("Mul", {call.cast(call.stored(3), DType::kFloat32), call.scalar(step)})});
  }
  call.give(sums);
  call.update_state(4, call.reshape(memory, {-1, taps[0] * taps[1]}));
}

constexpr Translation kRecurrent[] = {
    {"LSTM", lstm},
    {"RNN", rnn},
    {"SVDF", svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", rnn},
};

}  // namespace

Translations recurrent_translations() { return kRecurrent; }

}  // namespace vtakit::tflite
