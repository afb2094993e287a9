#include "compiler/ops/definition.h"

#include <fmt/args.h>

#include <algorithm>

#include "compiler/host/kernel/traverse.h"
#include "support/placeholders.h"
#include "support/text.h"

namespace vtakit::ops {
namespace {

constexpr int64_t kMaxListElements = 1 << 16;
// Far past what any machine could hold or compute, and far short of an overflow.
constexpr int64_t kMaxTemporaryElements = int64_t{1} << 40;
constexpr int64_t kMaxMultiplyAdds = int64_t{1} << 48;

// Whether the sizes multiply to more than `limit`, whatever those that are not constants turn out to be.
bool product_exceeds(const Exprs& sizes, int64_t limit) {
  int64_t least = 1;
  for (const Expr& size : sizes) {
    if (__builtin_mul_overflow(least, std::max<int64_t>(size->bounds.min, 1), &least) || least > limit)
      return true;
  }
  return false;
}

bool lists_word(std::string_view words, std::string_view word) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

const Operator& checked_operator(const Node& node) {
  const Operator* found = find_operator(node.op);
  require(found != nullptr, "operator {} is not supported", node.op);
  require(std::ssize(node.inputs) <= found->max_inputs, "it has {} inputs, and takes at most {}",
          node.inputs.size(), found->max_inputs);
  for (const Attribute& attribute : node.attributes.all()) {
    require(lists_word(found->attributes, attribute.name), "attribute '{}' is not supported", attribute.name);
  }
  return *found;
}

TensorType type_of(DType dtype, const Exprs& dims) {
  require(std::ssize(dims) <= kMaxRank, "its output has {} axes, past the limit of {}", dims.size(),
          kMaxRank);
  TensorType type{dtype, {}};
  Shape smallest;
  for (const Expr& size : dims) {
    type.shape.push_back(size.is_constant() ? size.as_int() : kDynamic);
    smallest.push_back(size.is_constant() ? size.as_int() : 1);
  }
  element_count(smallest);
  return type;
}

}  // namespace

std::string shown(const Expr& value) {
  if (!value.is_constant()) return "?";
  return is_float(value.dtype()) ? fmt::format("{:g}", value->real) : shown(value.as_int());
}

std::string shown(const Exprs& dims) {
  Texts sizes;
  for (const Expr& size : dims) sizes.push_back(shown(size));
  return sizes.empty() ? "scalar" : join(sizes, "x");
}

std::string shown(std::string_view text) { return std::string(text); }

std::string shown(int64_t value) { return std::to_string(value); }

MessageArgument::MessageArgument(const Exprs& values, std::string shown_values)
    : text(std::move(shown_values)) {
  std::ranges::copy_if(values, std::back_inserter(unknowns),
                       [](const Expr& value) { return !value.is_constant(); });
}

Definition::Definition(const Graph& graph, const Node& node, Goal goal)
    : graph_(graph),
      node_(node),
      goal_(goal),
      builder_(goal == Goal::kShapeFunction ? node.op + "_shape" : node.op) {
  const Operator& entry = checked_operator(node);
  for (const ValueId id : node.inputs) {
    const std::string name = fmt::format("input{}", inputs_.size());
    inputs_.push_back(id == kNoValue
                          ? Buffer()
                          : builder_.input(name, graph.type(id).dtype, declare_dims(graph.type(id), name)));
  }
  entry.define(*this);
  require(output_types_.size() >= node.outputs.size(), "it has {} outputs, and gives at most {}",
          node.outputs.size(), output_types_.size());
  output_types_.resize(node.outputs.size());
}

Exprs Definition::declare_dims(const TensorType& type, std::string_view name) {
  Exprs dims;
  for (const int64_t size : type.shape) {
    dims.push_back(size == kDynamic ? builder_.size(fmt::format("{}_dim{}", name, dims.size())) : Expr(size));
  }
  return dims;
}

Buffer Definition::input(int position, Types types, Rank rank) const {
  require(has(position), "input {} is missing", position);
  const Buffer& buffer = inputs_[position];
  require(types.contains(buffer.dtype()), "input {} is {}, and must be {}", position, name_of(buffer.dtype()),
          types.description);
  if (buffer.rank() < rank.min || buffer.rank() > rank.max) {
    const bool too_few = buffer.rank() < rank.min;
    fail("input {} has shape {}, and must have {}{} axes", position, shown(buffer.dims()),
         rank.min == rank.max ? ""
         : too_few            ? "at least "
                              : "at most ",
         too_few ? rank.min : rank.max);
  }
  return buffer;
}

Buffer Definition::input_like(int position, const Buffer& other, Rank rank) const {
  Buffer buffer = input(position, kAnyType, rank);
  require(buffer.dtype() == other.dtype(), "input {} is {}, and must be {}", position,
          name_of(buffer.dtype()), name_of(other.dtype()));
  return buffer;
}

Buffer Definition::optional_input(int position, const Buffer& other, const Exprs& dims) {
  if (!has(position)) return {};
  Buffer buffer = input_like(position, other);
  expect_dims(buffer, dims);
  return buffer;
}

Exprs Definition::list(int position, Types types) const {
  const Buffer buffer = input(position, types);
  const Expr count = product(buffer.dims());
  if (!count.is_constant() || count.as_int() > kMaxListElements) {
    fail("input {} has shape {}, and must be a short list of fixed length", position, shown(buffer.dims()));
  }
  const Tensor* known = constant(position);
  Exprs elements;
  for (int64_t i = 0; i < count.as_int(); ++i) {
    if (known == nullptr) {
      elements.push_back(buffer.flat(i));
    } else if (is_float(known->dtype())) {
      elements.push_back(constant_like(buffer, known->as_double(i)));
    } else {
      elements.push_back(Expr::integer(known->dtype(), known->as_int(i)));
    }
  }
  return elements;
}

Expr Definition::scalar(int position, Types types) const {
  const Buffer buffer = input(position, types);
  if (!product(buffer.dims()).is(1)) {
    fail("input {} has shape {}, and must be a single value", position, shown(buffer.dims()));
  }
  return list(position, types)[0];
}

Exprs Definition::integers(int position) const {
  Exprs elements = list(position, kIntegers);
  for (Expr& element : elements) element = cast(kIndex, element);
  return elements;
}

Expr Definition::integer(int position) const { return cast(kIndex, scalar(position, kIntegers)); }

Ints Definition::constant_integers(int position) const {
  Ints values;
  for (const Expr& element : integers(position)) {
    require(
        element.is_constant(),
        "input {} chooses axes, so it must be known at compile time: make it a constant, or give the ONNX "
        "file and its inputs to `vtakit run`",
        position);
    values.push_back(element.as_int());
  }
  return values;
}

int64_t Definition::constant_integer(int position) const {
  const Ints values = constant_integers(position);
  require(values.size() == 1, "input {} has {} values, and must have one", position, values.size());
  return values[0];
}

void Definition::demand(const Expr& condition, fmt::string_view message,
                        const std::vector<MessageArgument>& args) {
  const auto format = [&](const std::function<std::string(const MessageArgument&)>& text_of) {
    fmt::dynamic_format_arg_store<fmt::format_context> store;
    for (const MessageArgument& arg : args) store.push_back(text_of(arg));
    return fmt::vformat(message, store);
  };
  const std::string text = format([](const MessageArgument& arg) { return arg.text; });
  if (condition.is_constant()) fail("{}", text);
  checks_at_run_time_ = true;
  if (goal_ == Goal::kTypes) return;

  // A message may repeat or reorder its arguments. Their positions, formatted in their place, tell how.
  Exprs numbers;
  for (const char position :
       format([&](const MessageArgument& arg) { return std::string(1, &arg - args.data()); })) {
    if (static_cast<unsigned char>(position) >= args.size()) continue;
    for (const Expr& value : args[position].unknowns) {
      const bool has_value =
          std::ranges::none_of(unmeasured_, [&](const Expr& size) { return uses(value, size); });
      numbers.push_back(has_value && !is_float(value.dtype()) ? value : kNoNumber);
    }
    numbers.resize(numbers.size() + std::ranges::count(args[position].text, kPlaceholder) -
                       args[position].unknowns.size(),
                   kNoNumber);
  }
  builder_.check_showing(condition, text, std::move(numbers));
}

void Definition::expect_dims(const Buffer& buffer, const Exprs& dims) {
  Expr equal = buffer.dims().size() == dims.size();
  for (size_t axis = 0; axis < dims.size() && !equal.is(0); ++axis)
    equal = equal && buffer.dim(axis) == dims[axis];
  expect(equal, "{} has shape {}, and must have {}", buffer.name(), buffer.dims(), dims);
}

Expr Definition::checked_size(const Expr& size, std::string_view what) {
  expect(size >= 0 && size <= kMaxTensorElements, "{} is {}, and must be from 0 to {}", what, size,
         kMaxTensorElements);
  return size;
}

Exprs Definition::broadcast(const Exprs& a, const Exprs& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Exprs dims = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    Expr& size = dims[a.size() - b.size() + axis];
    const Expr& other = b[axis];
    if (other.is(1) || same(size, other)) continue;
    expect(size == other || size == 1 || other == 1, "shapes {} and {} do not broadcast", a, b);
    size = other.is_constant() ? other : select(size == 1, other, size);
  }
  return dims;
}

void Definition::expect_broadcasts_to(const Buffer& buffer, const Exprs& dims) {
  const int64_t skipped = std::ssize(dims) - buffer.rank();
  Expr fits = skipped >= 0;
  for (int64_t axis = 0; axis < buffer.rank() && !fits.is(0); ++axis) {
    fits = fits && (buffer.dim(axis) == 1 || buffer.dim(axis) == dims[skipped + axis]);
  }
  expect(fits, "{} has shape {}, which does not broadcast to {}", buffer.name(), buffer.dims(), dims);
}

Buffer Definition::output(DType type, const Exprs& dims) {
  const size_t position = output_types_.size();
  const std::string name = fmt::format("output{}", position);
  output_types_.push_back(type_of(type, dims));
  if (goal_ == Goal::kTypes) return {name, type, dims};
  if (position >= node_.outputs.size()) {
    return wants_kernel() ? builder_.temporary(name, type, dims) : Buffer(name, type, dims);
  }

  // The graph's record decides which sizes are dynamic: a pass may have learnt more since it was made.
  const TensorType& recorded = graph_.type(node_.outputs[position]);
  if (recorded.dtype != type || recorded.rank() != std::ssize(dims)) {
    fail("{} gives {}, not {}", describe(node_), to_string(output_types_.back()), to_string(recorded));
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (recorded.shape[axis] == kDynamic) {
      dynamic_sizes_.push_back(dims[axis]);
    } else {
      expect(dims[axis] == recorded.shape[axis], "it gives shape {}, not {}", dims, to_string(recorded));
    }
  }
  return wants_kernel() ? builder_.output(name, type, declare_dims(recorded, name))
                        : Buffer(name, type, dims);
}

void Definition::result(DType type, const Exprs& dims, const Formula& formula) {
  if (std::ssize(output_types_) >= output_count()) {
    output_types_.push_back(type_of(type, dims));
    return;
  }
  const Buffer buffer = output(type, dims);
  if (wants_kernel()) builder_.define(buffer, formula);
}

Expr Definition::measure(const std::function<Expr()>& count) {
  if (goal_ == Goal::kShapeFunction) return count();
  return unmeasured_.emplace_back(kernel::variable("count", {0, kMaxTensorElements}));
}

void Definition::count_multiply_adds(const Exprs& factors) {
  if (product_exceeds(factors, kMaxMultiplyAdds)) {
    fail("it takes {} multiply-adds, past the limit of {}", shown(factors), kMaxMultiplyAdds);
  }
  const Expr count = product(factors);
  if (count.is_constant()) multiply_adds_ += count.as_int();
}

kernel::Kernel Definition::finish() {
  if (goal_ == Goal::kShapeFunction) {
    const Buffer sizes = builder_.output("sizes", kIndex, {Expr(dynamic_sizes_.size())});
    for (size_t i = 0; i < dynamic_sizes_.size(); ++i) {
      builder_.store(sizes, {Expr(i)}, checked_size(dynamic_sizes_[i], "a size of its output"));
    }
  }
  kernel::Kernel finished = builder_.finish();
  // A window's strides and pads can make a padded copy huge while the output stays small.
  for (const Buffer& temporary : locals_in(finished.body, finished.temporaries)) {
    if (product_exceeds(temporary.dims(), kMaxTemporaryElements)) {
      fail("it needs a temporary of shape {}, past the limit of {} elements", shown(temporary.dims()),
           kMaxTemporaryElements);
    }
  }
  return finished;
}

Expr constant_like(const Buffer& buffer, double value) {
  if (!is_float(buffer.dtype())) return Expr::integer(buffer.dtype(), kernel::cast(kIndex, value).as_int());
  return Expr::real(buffer.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32, value);
}

}  // namespace vtakit::ops
