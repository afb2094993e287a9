#include "compiler/frontend/tflite/file/elements.h"

#include <algorithm>

#include "compiler/graph/attributes.h"
#include "support/integers.h"

namespace vtakit::tflite {
namespace {

int64_t bits_of(const schema::ElementType& type) {
  return type.packed_bits != 0 ? type.packed_bits : 8 * size_of(*type.dtype);
}

Tensor zeros(DType dtype, const Shape& shape, Budget& budget) {
  budget.spend(element_count(shape) * size_of(dtype));
  return {dtype, shape};
}

// The first element is in a byte's lowest bits.
void unpack(std::span<const std::byte> packed, int bits, Tensor& tensor) {
  const int sign = is_signed(tensor.dtype()) ? 1 << (bits - 1) : 0;
  const std::span<std::byte> elements = tensor.bytes();
  for (size_t i = 0; i < elements.size(); ++i) {
    const int field = std::to_integer<int>(packed[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
    elements[i] = static_cast<std::byte>((field ^ sign) - sign);
  }
}

// A sparse tensor is a tree. Each level runs along an axis, along an axis's blocks, or within such a block.
struct Level {
  int64_t size = 0;
  int64_t stride = 0;  // In the dense tensor.
  // Empty where each node has all its children. Otherwise node n has indices[segments[n]:segments[n + 1]].
  Ints segments;
  Ints indices;
};

void require_sparse(bool condition) { require(condition, "its list of non-zero elements is damaged"); }

Ints read_indices(const Table& level, int type_field) {
  const Table list = level.table(type_field + 1);
  switch (level.scalar<uint8_t>(type_field)) {
    case 1: return list.list<int32_t>(0);
    case 2: return list.list<uint16_t>(0);
    default: return list.list<uint8_t>(0);
  }
}

// Axes from the tensor's rank on are those within a block.
std::vector<Level> read_levels(const Table& sparsity, const Shape& shape) {
  using Record = schema::SparseLevel;
  const Ints order = sparsity.list<int32_t>(schema::Sparsity::kTraversalOrder);
  const Ints blocked_axes = sparsity.list<int32_t>(schema::Sparsity::kBlockMap);
  const std::vector<Table> records = sparsity.tables(schema::Sparsity::kLevels);
  require_sparse(order.size() == records.size() && order.size() == shape.size() + blocked_axes.size() &&
                 blocked_axes.size() <= shape.size());
  const auto level_of = [&](size_t axis) {
    const auto found = std::ranges::find(order, axis);
    require_sparse(found != order.end());
    return found - order.begin();
  };

  std::vector<Level> levels(order.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    levels[level_of(axis)] = {shape[axis], element_count(std::span(shape).subspan(axis + 1))};
  for (size_t k = 0; k < blocked_axes.size(); ++k) {
    require_sparse(blocked_axes[k] >= 0 && blocked_axes[k] < std::ssize(shape));
    Level& blocks = levels[level_of(blocked_axes[k])];
    const int64_t within = level_of(shape.size() + k);
    const int64_t size = records[within].scalar<int32_t>(Record::kDenseSize);
    require_sparse(size > 0 && blocks.size % size == 0);
    levels[within] = {size, blocks.stride};
    blocks = {blocks.size / size, blocks.stride * size};
  }
  for (size_t k = 0; k < levels.size(); ++k) {
    if (records[k].scalar<uint8_t>(Record::kIsCompressed) == 0) continue;
    levels[k].segments = read_indices(records[k], Record::kSegmentsType);
    levels[k].indices = read_indices(records[k], Record::kIndicesType);
    require_sparse(!levels[k].segments.empty());
  }
  return levels;
}

// From where each node of the level above starts in the dense tensor, the same for this level.
Ints descend(const Ints& parents, const Level& level, Budget& budget) {
  Ints children;
  if (level.segments.empty()) {
    const int64_t count = element_count(Shape{std::ssize(parents), level.size});
    budget.spend(count * int64_t{sizeof(int64_t)});
    for (int64_t k = 0; k < count; ++k)
      children.push_back(parents[k / level.size] + k % level.size * level.stride);
    return children;
  }
  require_sparse(level.segments.size() == parents.size() + 1 && std::ranges::is_sorted(level.segments) &&
                 level.segments.front() == 0 && level.segments.back() <= std::ssize(level.indices));
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    for (int64_t k = level.segments[parent]; k < level.segments[parent + 1]; ++k) {
      require_sparse(level.indices[k] >= 0 && level.indices[k] < level.size);
      children.push_back(parents[parent] + level.indices[k] * level.stride);
    }
  }
  return children;
}

}  // namespace

Tensor read_dense(std::span<const std::byte> bytes, const schema::ElementType& type, const Shape& shape,
                  Budget& budget) {
  const int64_t needed_bytes = ceil_div(element_count(shape) * bits_of(type), 8);
  require(std::ssize(bytes) >= needed_bytes, "its data has {} bytes, but {} of {} takes {}", bytes.size(),
          format_shape(shape), type.name, needed_bytes);
  Tensor tensor = zeros(*type.dtype, shape, budget);
  if (type.packed_bits != 0) {
    unpack(bytes, type.packed_bits, tensor);
  } else {
    std::ranges::copy(bytes.first(needed_bytes), tensor.bytes().begin());
  }
  normalise_bools(tensor);
  return tensor;
}

Tensor read_sparse(std::span<const std::byte> bytes, const schema::ElementType& type, const Shape& shape,
                   const Table& sparsity, Budget& budget) {
  Tensor dense = zeros(*type.dtype, shape, budget);
  if (dense.count() == 0) return dense;
  Ints places{0};
  for (const Level& level : read_levels(sparsity, shape)) places = descend(places, level, budget);
  const Tensor values = read_dense(bytes, type, {std::ssize(places)}, budget);
  const int64_t size = size_of(dense.dtype());
  for (size_t k = 0; k < places.size(); ++k)
    std::ranges::copy(values.bytes().subspan(k * size, size), &dense.bytes()[places[k] * size]);
  return dense;
}

}  // namespace vtakit::tflite
