// RNN, GRU and LSTM: one loop over time, around three cells.
#include <algorithm>

#include "compiler/ops/definitions/unary.h"

namespace vtakit::ops {
namespace {

using Activation = std::function<Expr(const Expr&)>;

// Each activation that has parameters takes the next of `activation_alpha` and of `activation_beta`.
std::vector<Activation> activations_of(const Attributes& attributes, const Texts& defaults) {
  std::vector<Activation> activations;
  Reals parameters[] = {attributes.reals("activation_alpha", {}), attributes.reals("activation_beta", {})};
  for (const std::string& name : attributes.texts("activations", defaults)) {
    const Unary* unary = find_unary(name);
    require(unary != nullptr || name == "Affine" || name == "ScaledTanh", "activation '{}' is not supported",
            name);
    Attributes own;
    for (const int k : {0, 1}) {
      const std::string parameter = k == 0 ? "alpha" : "beta";
      if (parameters[k].empty() ||
          (unary != nullptr && unary->attributes.find(parameter) == std::string::npos))
        continue;
      own.set({parameter, parameters[k].front()});
      parameters[k].erase(parameters[k].begin());
    }
    activations.emplace_back([=](const Expr& x) {
      if (unary != nullptr) return unary->formula(x, own);
      return name == "Affine" ? x * own.real("alpha", 1) + own.real("beta", 0)
                              : tanh(x * own.real("beta", 1)) * own.real("alpha", 1);
    });
  }
  require(activations.size() >= defaults.size(), "it has {} activations, and needs {}", activations.size(),
          defaults.size());
  return activations;
}

class Recurrence {
 public:
  Recurrence(Definition& op, int64_t gates, const Texts& default_activations)
      : op_(op),
        b_(op.builder()),
        x_(op.input(0, kFloats, 3)),
        w_(op.input_like(1, x_, 3)),
        r_(op.input_like(2, x_, 3)),
        direction_(choice(op.attributes(), "direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(op.attributes().flag("layout")),
        steps_(x_.dim(batch_first_ ? 1 : 0)),
        batch_(x_.dim(batch_first_ ? 0 : 1)),
        hidden_(r_.dim(2)),
        width_(hidden_ * gates),
        activations_per_direction_(std::ssize(default_activations)) {
    if (op.attributes().has("hidden_size")) {
      op.expect(hidden_ == op.attributes().integer("hidden_size"),
                "'hidden_size' differs from its weights' {}", hidden_);
    }
    op.expect_dims(w_, {directions_, width_, x_.dim(2)});
    op.expect_dims(r_, {directions_, width_, hidden_});
    bias_ = op.optional_input(3, x_, {directions_, 2 * width_});
    if (op.has(4)) op.expect_dims(op.input(4, kIntegers), {batch_});
    Texts defaults;
    for (int64_t d = 0; d < directions_; ++d)
      std::ranges::copy(default_activations, std::back_inserter(defaults));
    activations_ = activations_of(op.attributes(), defaults);
    op.count_multiply_adds({steps_, batch_, directions_, width_, x_.dim(2) + hidden_});
  }

  // One step of one direction. Every index here is {sample, unit}.
  class Step {
   public:
    Step(const Recurrence& layer, int64_t direction, Formula projected, std::vector<Buffer> states)
        : layer_(layer),
          direction_(direction),
          projected_(std::move(projected)),
          states_(std::move(states)) {}

    int64_t direction() const { return direction_; }
    const Buffer& state(int k) const { return states_[k]; }
    Buffer compute(std::string name, const Formula& formula) const {
      return layer_.b_.compute(std::move(name), state(0).dims(), formula);
    }

    // The input's share of a gate, with its bias.
    Expr from_input(int64_t gate, Index i) const { return projected_({i[0], gate * layer_.hidden_ + i[1]}); }

    // The share of `hidden` in `count` gates from `first` on, with its bias, as a function of a gate and an
    // index.
    std::function<Expr(int64_t, Index)> from_hidden(const Buffer& hidden, int64_t first,
                                                    int64_t count) const {
      const Expr size = layer_.hidden_;
      const Buffer sums = layer_.b_.compute("recurrent", {layer_.batch_, size * count}, [&](Index i) {
        const Expr row = first * size + i[1];
        return layer_.b_.sum({size}, [&](Index k) {
          return hidden(i[0], k[0]) * layer_.r_(direction_, row, k[0]);
        }) + layer_.bias(direction_, layer_.width_ + row);
      });
      return [=](int64_t gate, Index i) { return sums(i[0], (gate - first) * size + i[1]); };
    }

    Expr activate(int64_t k, const Expr& x) const {
      return layer_.activations_[direction_ * layer_.activations_per_direction_ + k](x);
    }
    // The same, after clipping.
    Expr gate(int64_t k, const Expr& x) const {
      const double limit = layer_.op_.attributes().real("clip", 0);
      return activate(k, limit > 0 ? clamp(x, -limit, limit) : x);
    }

   private:
    const Recurrence& layer_;
    int64_t direction_;
    Formula projected_;
    std::vector<Buffer> states_;
  };

  // Gives the next value of each state, the hidden one first.
  using Cell = std::function<std::vector<Buffer>(const Step&)>;

  Exprs per_direction(const Expr& units) const { return {directions_, units * hidden_}; }

  void define(int state_count, const Cell& cell) {
    const Buffer y = op_.output(x_.dtype(), sequence_index(steps_, directions_, batch_, hidden_));
    std::vector<Buffer> finals;
    std::vector<Buffer> initials;
    for (int k = 0; k < state_count; ++k) {
      finals.push_back(op_.output(x_.dtype(), state_index(directions_, batch_, hidden_)));
      initials.push_back(op_.optional_input(5 + k, x_, state_index(directions_, batch_, hidden_)));
    }
    if (!op_.wants_kernel()) return;
    b_.define(y, [&](Index) { return constant_like(x_, 0); });
    const Buffer lengths = b_.compute("lengths", {batch_}, [&](Index i) {
      const Expr length = op_.has(4) ? cast(kIndex, op_.input(4)(i)) : steps_;
      op_.expect(length >= 0 && length <= steps_, "sequence length {} is out of range for {} steps", length,
                 steps_);
      return length;
    });
    for (int64_t d = 0; d < directions_; ++d) {
      std::vector<Buffer> states;
      for (const Buffer& initial : initials) {
        states.push_back(b_.compute("state", {batch_, hidden_}, [&](Index i) {
          return initial.defined() ? initial(state_index(d, i[0], i[1])) : constant_like(x_, 0);
        }));
      }
      sweep(d, lengths, states, cell, y);
      for (int k = 0; k < state_count; ++k) {
        b_.for_each({batch_, hidden_},
                    [&](Index i) { b_.store(finals[k], state_index(d, i[0], i[1]), states[k](i)); });
      }
    }
  }

 private:
  Exprs sequence_index(const Expr& time, const Expr& direction, const Expr& sample, const Expr& unit) const {
    return batch_first_ ? Exprs{sample, time, direction, unit} : Exprs{time, direction, sample, unit};
  }
  Exprs state_index(const Expr& direction, const Expr& sample, const Expr& unit) const {
    return batch_first_ ? Exprs{sample, direction, unit} : Exprs{direction, sample, unit};
  }
  Expr bias(int64_t direction, const Expr& position) const {
    return bias_.defined() ? bias_(direction, position) : constant_like(x_, 0);
  }

  // A sample's state stands still outside its own length, so a backward sweep may start from the common end.
  void sweep(int64_t direction, const Buffer& lengths, const std::vector<Buffer>& states, const Cell& cell,
             const Buffer& y) const {
    const Buffer projected = b_.compute("projected", {steps_, batch_, width_}, [&](Index i) {
      const Exprs at = batch_first_ ? Exprs{i[1], i[0]} : head(i, 2);
      return b_.sum({x_.dim(2)}, [&](Index k) { return x_(joined(at, k)) * w_(direction, i[2], k[0]); }) +
             bias(direction, i[2]);
    });
    const bool backward = direction == 1 || direction_ == "reverse";
    b_.for_range(0, steps_, [&](const Expr& step) {
      const Expr time = backward ? steps_ - 1 - step : step;
      const std::vector<Buffer> next =
          cell(Step(*this, direction, [&](Index i) { return projected(time, i[0], i[1]); }, states));
      b_.for_each({batch_, hidden_}, [&](Index i) {
        b_.if_then(time < lengths(i[0]), [&] {
          for (size_t k = 0; k < states.size(); ++k) b_.store(states[k], i, next[k](i));
          b_.store(y, sequence_index(time, direction, i[0], i[1]), next[0](i));
        });
      });
    });
  }

  Definition& op_;
  KernelBuilder& b_;
  Buffer x_;
  Buffer w_;
  Buffer r_;
  Buffer bias_;
  std::string direction_;
  int64_t directions_;
  bool batch_first_;
  Expr steps_;
  Expr batch_;
  Expr hidden_;
  Expr width_;  // Of all gates together.
  int64_t activations_per_direction_;
  std::vector<Activation> activations_;
};

using Step = Recurrence::Step;

void rnn(Definition& op) {
  Recurrence(op, 1, {"Tanh"}).define(1, [](const Step& step) -> std::vector<Buffer> {
    const auto from_hidden = step.from_hidden(step.state(0), 0, 1);
    return {step.compute("hidden",
                         [&](Index i) { return step.gate(0, step.from_input(0, i) + from_hidden(0, i)); })};
  });
}

void gru(Definition& op) {
  enum Gate : uint8_t { kUpdate, kReset, kCandidate };
  const bool resets_late = op.attributes().flag("linear_before_reset");
  Recurrence(op, 3, {"Sigmoid", "Tanh"}).define(1, [&](const Step& step) -> std::vector<Buffer> {
    const Buffer& hidden = step.state(0);
    const auto from_hidden = step.from_hidden(hidden, kUpdate, 2);
    const auto gate = [&](Gate which, Index i) {
      return step.gate(0, step.from_input(which, i) + from_hidden(which, i));
    };
    const Buffer seen =
        resets_late ? hidden : step.compute("reset", [&](Index i) { return gate(kReset, i) * hidden(i); });
    const auto from_seen = step.from_hidden(seen, kCandidate, 1);
    return {step.compute("hidden", [&](Index i) {
      const Expr recalled =
          resets_late ? gate(kReset, i) * from_seen(kCandidate, i) : from_seen(kCandidate, i);
      const Expr candidate = step.gate(1, step.from_input(kCandidate, i) + recalled);
      return (1 - gate(kUpdate, i)) * candidate + gate(kUpdate, i) * hidden(i);
    })};
  });
}

void lstm(Definition& op) {
  enum Gate : uint8_t { kInput, kOutput, kForget, kCandidate };
  Recurrence layer(op, 4, {"Sigmoid", "Tanh", "Tanh"});
  const Buffer peepholes = op.optional_input(7, op.input(0), layer.per_direction(3));
  const bool coupled = op.attributes().flag("input_forget");
  layer.define(2, [&](const Step& step) -> std::vector<Buffer> {
    const Buffer& old_cell = step.state(1);
    const auto from_hidden = step.from_hidden(step.state(0), kInput, 4);
    const auto sum = [&](Gate which, Index i) { return step.from_input(which, i) + from_hidden(which, i); };
    const auto gate = [&](Gate which, const Buffer& cell, Index i) {
      if (!peepholes.defined()) return step.gate(0, sum(which, i));
      return step.gate(
          0, sum(which, i) + peepholes(step.direction(), cell.dim(1) * int64_t{which} + i[1]) * cell(i));
    };
    const Buffer cell = step.compute("cell", [&](Index i) {
      const Expr admitted = gate(kInput, old_cell, i);
      const Expr retained = coupled ? 1 - admitted : gate(kForget, old_cell, i);
      return retained * old_cell(i) + admitted * step.gate(1, sum(kCandidate, i));
    });
    return {
        step.compute("hidden", [&](Index i) { return gate(kOutput, cell, i) * step.activate(2, cell(i)); }),
        cell};
  });
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset",
       gru},
      {"LSTM", 8,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget layout", lstm},
      {"RNN", 6, "activation_alpha activation_beta activations clip direction hidden_size layout", rnn},
  };
}

}  // namespace vtakit::ops
