#include "simulator/random/random_loops.h"

#include <algorithm>
#include <array>

#include "hardware/isa/fault.h"

namespace vtakit::random_programs {
namespace {

MicroOp micro_op(int64_t dst, int64_t src, int64_t wgt) {
  return {static_cast<int32_t>(dst), static_cast<int32_t>(src), static_cast<int32_t>(wgt)};
}

LoopNest shapeless(Dice& dice, int64_t size) {
  const auto factor = [&] { return dice.one_in(3) ? 0 : dice.below(size + 1); };
  LoopNest nest{{0, 0, dice.between(1, size), dice.between(1, size), factor(), factor(), factor(), factor(),
                 factor(), factor()}};
  for (int64_t count = dice.between(1, 2 * size); count > 0; --count) {
    const std::array fields{dice.below(size), dice.below(size), dice.below(size)};
    nest.micro_ops.push_back(micro_op(fields[0], fields[1], fields[2]));
  }
  return nest;
}

// Every row is visited again `distance` steps later, and sources trail their destinations by up to as much.
LoopNest hazardous(Dice& dice, int64_t size) {
  const int64_t distance = dice.between(1, std::min<int64_t>(size, 8));
  const int64_t lag = dice.below(distance + 1);
  LoopNest nest{{.iter_out = dice.between(1, 3), .iter_in = dice.between(1, 3)}};
  if (dice.one_in(3)) {
    nest.loops.iter_in = distance;
    nest.loops.dst_in = nest.loops.src_in = 1;
    nest.loops.iter_out += 1;
    nest.micro_ops = {micro_op(lag, 0, 0)};
    return nest;
  }
  for (int64_t i = 0, count = distance * dice.between(1, 3); i < count; ++i) {
    nest.micro_ops.push_back(micro_op(i % distance, (i + distance - lag) % distance, dice.below(size)));
  }
  return nest;
}

// One dimension of a tiled loop nest, and what each of its steps adds to the indices.
struct Axis {
  int64_t count;
  MicroOp stride;
};

// Rows, columns, output blocks and taps, with any two as the loops and the rest unrolled into micro-ops.
LoopNest tiled(Dice& dice, int64_t size) {
  const int64_t rows = dice.between(1, size);
  const int64_t columns = dice.between(1, size + 3);
  const int64_t blocks = dice.between(1, size);
  const int64_t taps = dice.one_in(3) ? 1 : dice.between(1, size + 2);
  const bool planar = dice.one_in(2);
  const int64_t pixel = planar ? 1 : blocks;
  const int64_t src_pixel = dice.between(0, 2);
  const int64_t src_block = dice.pick({0, 0, 1, 2});
  std::array<Axis, 4> axes{{{rows, micro_op(columns * pixel, src_pixel * (columns + 1), 0)},
                            {columns, micro_op(pixel, src_pixel, 0)},
                            {blocks, micro_op(planar ? rows * columns : 1, src_block, taps)},
                            {taps, micro_op(0, 1, 1)}}};
  if (dice.one_in(2)) {
    for (int i = 3; i > 0; --i) std::swap(axes[i], axes[dice.below(i + 1)]);
  }

  const auto& [outer, inner, slow, fast] = axes;
  LoopNest nest{{0, 0, outer.count, inner.count, outer.stride.dst, inner.stride.dst, outer.stride.src,
                 inner.stride.src, outer.stride.wgt, inner.stride.wgt}};
  for (int64_t i = 0; i < slow.count; ++i) {
    for (int64_t j = 0; j < fast.count; ++j) {
      nest.micro_ops.push_back(micro_op(i * slow.stride.dst + j * fast.stride.dst,
                                        i * slow.stride.src + j * fast.stride.src,
                                        i * slow.stride.wgt + j * fast.stride.wgt));
    }
  }
  // A near miss, for whoever recognises regular loops.
  if (dice.one_in(6)) {
    MicroOp& spoiled = nest.micro_ops[dice.below(std::ssize(nest.micro_ops))];
    ++(spoiled.*dice.pick({&MicroOp::dst, &MicroOp::src, &MicroOp::wgt}));
  }
  return nest;
}

bool fits(const LoopNest& nest, MicroOp room) {
  const Loops& loops = nest.loops;
  const MicroOp extent = nest.extent();
  return extent.dst <= room.dst && std::max(loops.dst_out, loops.dst_in) < room.dst &&
         extent.src <= room.src && std::max(loops.src_out, loops.src_in) < room.src &&
         extent.wgt <= room.wgt && std::max(loops.wgt_out, loops.wgt_in) < room.wgt;
}

}  // namespace

MicroOp LoopNest::extent() const {
  const auto end = [&](int64_t field, int64_t outer_factor, int64_t inner_factor) {
    return field + (loops.iter_out - 1) * outer_factor + (loops.iter_in - 1) * inner_factor + 1;
  };
  const MicroOp largest = largest_fields(micro_ops);
  return micro_op(end(largest.dst, loops.dst_out, loops.dst_in),
                  end(largest.src, loops.src_out, loops.src_in),
                  end(largest.wgt, loops.wgt_out, loops.wgt_in));
}

bool LoopNest::ends_each_row_once() const {
  std::vector<int64_t> rows;
  for (size_t index = 0; index < micro_ops.size(); ++index) {
    if (index > 0 && micro_ops[index].dst == micro_ops[index - 1].dst) continue;
    for (int64_t outer = 0; outer < loops.iter_out; ++outer) {
      for (int64_t inner = 0; inner < loops.iter_in; ++inner)
        rows.push_back(micro_ops[index].dst + outer * loops.dst_out + inner * loops.dst_in);
    }
  }
  std::ranges::sort(rows);
  return std::ranges::adjacent_find(rows) == rows.end();
}

LoopNest random_loop_nest(Dice& dice, MicroOp room, int64_t max_micro_ops, int64_t max_steps) {
  const auto make = dice.pick({shapeless, hazardous, tiled, tiled});
  for (int64_t attempts_left = 32; attempts_left > 0; --attempts_left) {
    LoopNest nest = make(dice, (attempts_left + 3) / 4);
    const int64_t count = std::ssize(nest.micro_ops);
    if (fits(nest, room) && count <= max_micro_ops &&
        nest.loops.iter_out * nest.loops.iter_in * count <= max_steps) {
      return nest;
    }
  }
  return {{.iter_out = 1, .iter_in = 1}, {MicroOp{}}};
}

}  // namespace vtakit::random_programs
