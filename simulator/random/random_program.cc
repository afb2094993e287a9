#include "simulator/random/random_program.h"

#include <algorithm>
#include <map>
#include <optional>

#include "hardware/isa/array_mode.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "hardware/isa/microarchitecture.h"
#include "simulator/random/random_loops.h"
#include "simulator/random/random_operands.h"
#include "simulator/random/token_inserter.h"
#include "support/integers.h"

namespace vtakit {
namespace random_programs {
namespace {

constexpr int64_t kMaxPad = 15;
// These keep a program quick on any shape.
constexpr int64_t kMaxOperandBytes = 1 << 15;
constexpr int64_t kMaxInstructionMacs = 1 << 19;

struct Range {
  int64_t begin;
  int64_t end;
};

class Generator {
 public:
  Generator(const Config& config, uint64_t seed)
      : config_(config), encoding_(config), dice_(seed), tokens_(config, dice_) {
    for (const Memory memory :
         {Memory::kUop, Memory::kWgt, Memory::kInp, Memory::kAcc, Memory::kTable, Memory::kScale}) {
      defined_[memory].resize(config.depth(memory));
    }
  }

  // A few instructions on nearby rows, and a STORE of what they wrote.
  void add_action() {
    if (dice_.one_in(6)) add_idle_instruction();
    if (dice_.one_in(4)) add_setting();
    const int64_t anchor = choose_base(Memory::kAcc, 1);
    Range written{config_.depth(Memory::kAcc), 0};
    for (int64_t count = dice_.between(1, 3); count > 0; --count) {
      const Range rows =
          dice_.one_in(8) ? load_for_its_own_sake(anchor) : add_loops(random_operation(), anchor);
      written = {std::min(written.begin, rows.begin), std::max(written.end, rows.end)};
    }
    store(written);
  }

  RandomProgram finish() {
    tokens_.append({.opcode = Opcode::kFinish}, {});
    RandomProgram program{.instructions = tokens_.program()};
    const Bytes encoded = encoding_.encode(program.instructions);
    program.program_address = allocate(std::ssize(encoded), encoding_.instruction_bytes());
    std::ranges::copy(encoded, window_.begin() + program.program_address);
    window_.resize(round_up(std::ssize(window_), kPageBytes));
    program.window = std::move(window_);
    return program;
  }

 private:
  int64_t max_rows(Memory memory) const {
    const int64_t affordable = std::max<int64_t>(kMaxOperandBytes / config_.element_bytes(memory), 12);
    return std::min({config_.depth(memory), affordable, int64_t{400}});
  }

  // Crowds both ends of a buffer, so that rows are reused and the highest index bits matter.
  int64_t choose_base(Memory memory, int64_t rows) {
    const int64_t last = config_.depth(memory) - rows;
    if (dice_.one_in(6)) return dice_.between(0, last);
    const int64_t offset = dice_.one_in(3) ? 0 : dice_.between(0, std::min<int64_t>(last, 64));
    return dice_.one_in(2) ? offset : last - offset;
  }

  // Fresh DRAM, often starting just short of a page's end.
  int64_t allocate(int64_t size_bytes, int64_t alignment_bytes) {
    int64_t address = round_up(std::ssize(window_), alignment_bytes) + dice_.below(3) * alignment_bytes;
    if (dice_.one_in(8)) {
      const int64_t lead_bytes = dice_.between(1, 4) * alignment_bytes;
      address = round_up(address + lead_bytes, kPageBytes) - lead_bytes;
    }
    window_.resize(address + size_bytes);
    return address;
  }

  // The address of a transfer inside one of `ranges`, if the one picked is large enough.
  std::optional<int64_t> reuse(const std::vector<Range>& ranges, int64_t size_bytes,
                               int64_t alignment_bytes) {
    if (ranges.empty()) return std::nullopt;
    const Range range = ranges[ranges.size() - 1 - dice_.below(std::min<int64_t>(std::ssize(ranges), 4))];
    const int64_t address = round_up(range.begin, alignment_bytes);
    return address + size_bytes <= range.end ? std::optional(address) : std::nullopt;
  }

  // A rectangle of at most `max_elements`, borders included.
  Transfer random_rectangle(Memory memory, int64_t sram_base, int64_t max_elements, bool padded) {
    const auto pad = [&](int64_t room) {
      return padded && dice_.one_in(2) ? std::min(room, dice_.one_in(6) ? kMaxPad : dice_.between(1, 3)) : 0;
    };
    const int64_t width =
        dice_.one_in(2) ? max_elements : dice_.between(1, std::min<int64_t>(max_elements, 20));
    const int64_t height = max_elements / width;
    Transfer transfer{.memory = memory, .sram_base = sram_base};
    transfer.x_pad_before = pad(width - 1);
    transfer.x_pad_after = pad(width - 1 - transfer.x_pad_before);
    transfer.x_size = width - transfer.x_pad_before - transfer.x_pad_after;
    const int64_t min_rows = dice_.one_in(8) ? 0 : 1;
    transfer.y_pad_before = pad(height - min_rows);
    transfer.y_pad_after = pad(height - min_rows - transfer.y_pad_before);
    transfer.y_size = height - transfer.y_pad_before - transfer.y_pad_after;
    transfer.x_stride =
        dice_.one_in(8) ? dice_.below(transfer.x_size) : transfer.x_size + dice_.pick({0, 0, 1, 3});
    return transfer;
  }

  // Returns the row after the last that it accesses.
  int64_t append_transfer(Opcode opcode, Transfer transfer, int64_t address) {
    const int64_t element_bytes = config_.element_bytes(transfer.memory);
    const Memory buffer = buffer_of(transfer.memory);
    const int64_t end = transfer.sram_base + buffer_elements(config_, transfer);
    const bool loads = opcode == Opcode::kLoad;
    transfer.dram_base = address / element_bytes;
    tokens_.append({.opcode = opcode, .transfer = transfer},
                   {{buffer, transfer.sram_base, end, loads},
                    {Memory::kOut, address, address + transfer.dram_elements() * element_bytes, !loads}});
    std::fill(defined_[buffer].begin() + transfer.sram_base, defined_[buffer].begin() + end, true);
    return end;
  }

  // One of the ways into or out of a buffer that the config has. The base ISA's first is drawn most often.
  Memory choose_memory(Memory buffer, Opcode opcode) {
    std::vector<Memory> memories = named_values<Memory>();
    std::erase_if(memories, [&](Memory memory) {
      return buffer_of(memory) != buffer || is_stored(memory) != (opcode == Opcode::kStore) ||
             !is_known(memory, config_.extensions);
    });
    return memories[dice_.one_in(3) ? 0 : dice_.below(std::ssize(memories))];
  }

  void load(Memory buffer, Range rows) {
    while (rows.begin < rows.end) {
      const Memory memory = choose_memory(buffer, Opcode::kLoad);
      const bool padded =
          !is_escaped(memory) && dice_.one_in(buffer == Memory::kInp || buffer == Memory::kAcc ? 2 : 8);
      const int64_t element_bytes = config_.element_bytes(memory);
      const int64_t per_row = is_gathered(memory) ? config_.element_bytes(buffer) / element_bytes : 1;
      const int64_t most = (rows.end - rows.begin) * per_row - dice_.below(per_row);
      const Transfer transfer = random_rectangle(memory, rows.begin, most, padded);
      const int64_t size_bytes = transfer.dram_elements() * element_bytes;

      std::optional<int64_t> address =
          dice_.one_in(2) ? reuse(stored_, size_bytes, element_bytes) : std::nullopt;
      if (!address) {
        address = allocate(size_bytes, element_bytes);
        fill_with_operands(config_, memory, dice_, std::span(window_).subspan(*address, size_bytes));
        loaded_.push_back({*address, *address + size_bytes});
      }
      rows.begin = append_transfer(Opcode::kLoad, transfer, *address);
    }
  }

  // Makes the rows hold something, new or left over.
  void provide(Memory buffer, Range rows) {
    const auto begin = defined_[buffer].begin();
    const bool known = std::find(begin + rows.begin, begin + rows.end, false) == begin + rows.end;
    if (!known || dice_.one_in(buffer == Memory::kAcc ? 6 : 2)) load(buffer, rows);
  }

  // Stores those of the rows that hold something.
  void store(Range rows) {
    const auto begin = defined_[Memory::kAcc].begin();
    const int64_t element_bytes = config_.element_bytes(Memory::kOut);
    while ((rows.begin = std::find(begin + rows.begin, begin + rows.end, true) - begin) < rows.end) {
      const int64_t count = std::find(begin + rows.begin, begin + rows.end, false) - begin - rows.begin;
      Transfer transfer =
          random_rectangle(choose_memory(Memory::kAcc, Opcode::kStore), rows.begin, count, false);
      transfer.x_stride = std::max(transfer.x_stride, transfer.x_size);
      const int64_t size_bytes = transfer.dram_elements() * element_bytes;

      std::optional<int64_t> address =
          dice_.one_in(3) ? reuse(loaded_, size_bytes, element_bytes) : std::nullopt;
      if (address) {
        loaded_.clear();  // No result is written over.
      } else {
        address = allocate(size_bytes, element_bytes);
      }
      stored_.push_back({*address, *address + size_bytes});
      rows.begin = append_transfer(Opcode::kStore, transfer, *address);
    }
  }

  Range load_for_its_own_sake(int64_t anchor) {
    const int64_t end =
        std::min(anchor + dice_.between(1, max_rows(Memory::kAcc)), config_.depth(Memory::kAcc));
    load(Memory::kAcc, {anchor, end});
    return {anchor, end};
  }

  // Returns where they lie in UOP.
  int64_t load_micro_ops(const std::vector<MicroOp>& micro_ops) {
    const Bytes encoded = encoding_.encode(micro_ops);
    const int64_t address = allocate(std::ssize(encoded), encoding_.micro_op_bytes());
    std::ranges::copy(encoded, window_.begin() + address);
    const int64_t count = std::ssize(micro_ops);
    const int64_t base = choose_base(Memory::kUop, count);
    const int64_t height = count % 2 == 0 && dice_.one_in(3) ? 2 : 1;
    append_transfer(Opcode::kLoad, {Memory::kUop, base, 0, height, count / height, count / height}, address);
    return base;
  }

  Instruction random_operation() {
    const Extensions& on = config_.extensions;
    if (dice_.one_in(2)) {
      if (!is_known(Opcode::kGemmX, on) || dice_.one_in(3))
        return {.opcode = Opcode::kGemm, .reset = dice_.one_in(6)};
      return {.opcode = Opcode::kGemmX,
              .depthwise = on.depthwise && dice_.one_in(2),
              .overwrite = on.overwrite && dice_.one_in(2)};
    }
    // An operation of two source rows has more that can go wrong, and is drawn twice as often.
    std::vector<AluOp> operations;
    for (const AluOperation& operation : kAluOperations) {
      if (operation.exists_with(on))
        operations.insert(operations.end(), std::max(operation.operands.source_rows, 1), operation.number);
    }
    Instruction alu{.opcode = Opcode::kAlu,
                    .reset = dice_.one_in(8),
                    .operation = operations[dice_.below(std::ssize(operations))],
                    .use_imm = dice_.one_in(2)};
    const Field& imm = encoding_.field(Opcode::kAlu, "imm", alu.operation);
    alu.imm = dice_.one_in(3) ? dice_.pick<int64_t>({imm.min_value(), -129, -1, 0, 127, imm.max_value()})
                              : dice_.between(-34, 34);
    return alu;
  }

  // Gives the instruction its loops and operands. Returns the rows that it may write.
  Range add_loops(Instruction instruction, int64_t anchor) {
    const Memory src_buffer = instruction.is_gemm() ? Memory::kInp : Memory::kAcc;
    const int extra_src_rows = std::max(source_rows(instruction) - 1, 0);
    const MicroOp room{static_cast<int32_t>(max_rows(Memory::kAcc)),
                       static_cast<int32_t>(max_rows(src_buffer) - extra_src_rows),
                       static_cast<int32_t>(max_rows(Memory::kWgt))};
    LoopNest nest =
        random_loop_nest(dice_, room, config_.depth(Memory::kUop),
                         std::clamp<int64_t>(kMaxInstructionMacs / config_.macs_per_step(), 48, 2048));
    if (instruction.depthwise) nest.loops.wgt_out = 0;
    MicroOp extent = nest.extent();
    extent.src += extra_src_rows;

    const int64_t dst = std::min(anchor, config_.depth(Memory::kAcc) - extent.dst);
    const int64_t src = src_buffer == Memory::kAcc && dice_.one_in(3)
                            ? std::min(dst, config_.depth(src_buffer) - extent.src)
                            : choose_base(src_buffer, extent.src);
    const int64_t wgt = choose_base(Memory::kWgt, extent.wgt);
    for (MicroOp& micro_op : nest.micro_ops) {
      micro_op.dst += static_cast<int32_t>(dst);
      micro_op.src += static_cast<int32_t>(src);
      micro_op.wgt += static_cast<int32_t>(wgt);
    }
    instruction.loops = nest.loops;

    std::vector<Access> accesses{{Memory::kAcc, dst, dst + extent.dst, true}};
    if (source_rows(instruction) > 0) accesses.push_back({src_buffer, src, src + extent.src, false});
    if (instruction.opcode == Opcode::kAlu) {
      instruction.loops.wgt_out = instruction.loops.wgt_in = 0;
      if (const int elements = table_elements(instruction); elements > 0)
        accesses.push_back({Memory::kTable, 0, elements, false});
    } else if (instruction.depthwise) {
      const Range rows{wgt / config_.block_in(), ceil_div(wgt + extent.wgt, config_.block_in())};
      const int64_t start = choose_base(Memory::kWgt, rows.end);
      instruction.loops.wgt_out = start;
      accesses.push_back({Memory::kWgt, start + rows.begin, start + rows.end, false});
    } else if (!instruction.reset) {
      accesses.push_back({Memory::kWgt, wgt, wgt + extent.wgt, false});
    }
    if (instruction.opcode == Opcode::kGemmX) choose_mode(nest);
    if (mode_.on(instruction).requantize) accesses.push_back({Memory::kScale, 0, kScaleElements, false});
    append_loops(instruction, nest.micro_ops, accesses);
    return {dst, dst + extent.dst};
  }

  void append_loops(Instruction instruction, const std::vector<MicroOp>& micro_ops,
                    const std::vector<Access>& accesses) {
    // Loaded first, the micro-ops let the instruction follow the LOAD of an operand directly.
    instruction.loops.uop_begin = load_micro_ops(micro_ops);
    instruction.loops.uop_end = instruction.loops.uop_begin + std::ssize(micro_ops);
    for (const Access& access : accesses) provide(access.memory, {access.begin, access.end});
    tokens_.append(instruction, accesses);

    // A second pass over the same rows, with nothing between, meets the first one's pipeline.
    if (!dice_.one_in(3)) return;
    Instruction follower = instruction;
    if (dice_.one_in(2)) {
      follower = {.opcode = Opcode::kAlu, .loops = instruction.loops, .use_imm = true};
      follower.loops.src_out = follower.loops.src_in = follower.loops.wgt_out = follower.loops.wgt_in = 0;
      follower.operation = dice_.pick({AluOp::kShr, AluOp::kAdd, AluOp::kMul});
      follower.imm = dice_.between(1, 24);
    }
    tokens_.append(follower, accesses);
  }

  // Often the last one stays.
  void choose_mode(const LoopNest& nest) {
    const Extensions& on = config_.extensions;
    const bool may_requantize = on.fused_requantize && nest.ends_each_row_once();
    if (!is_known(Setting::kMode, on) || (dice_.one_in(4) && (may_requantize || !mode_.requantize))) return;
    const auto word = [&](int low, int high) {
      return static_cast<int>(dice_.one_in(4) ? dice_.pick({low, high}) : dice_.between(low, high));
    };
    mode_ = {.window = on.sliding_window && dice_.one_in(3),
             .maximum = on.max_mode && dice_.one_in(4),
             .requantize = may_requantize && !dice_.one_in(4),
             .residual = on.fused_residual && dice_.one_in(3),
             .scale_by_outer = dice_.one_in(3),
             .first_scale = word(0, kScaleElements - 1),
             .offset = dice_.one_in(4) ? word(INT16_MIN, INT16_MAX) : word(-128, 127),
             .residual_factor = word(0, UINT16_MAX),
             .one_sample = on.gather_weights && dice_.one_in(5),
             .sample = word(0, std::min(config_.batch(), 7))};
    tokens_.append({.opcode = Opcode::kSet, .setting = Setting::kMode, .values = mode_.to_values()}, {});
  }

  void add_setting() {
    if (config_.extensions.interleave && dice_.one_in(3)) {
      const Setting setting = dice_.pick({Setting::kInterleaveInp, Setting::kInterleaveOut});
      tokens_.append({.opcode = Opcode::kSet, .setting = setting, .values = {dice_.between(0, 3), 0}}, {});
    } else if (config_.extensions.pad_value && dice_.one_in(2)) {
      tokens_.append(
          {.opcode = Opcode::kSet, .setting = Setting::kPadValue, .values = {dice_.between(-300, 300), 0}},
          {});
    } else if (is_known(Setting::kClamp, config_.extensions)) {
      const auto reach = dice_.pick<int64_t>({128, 128, 1 << 15, INT32_MAX});
      std::array values{dice_.between(-reach, reach / 8), dice_.between(-reach / 8, reach)};
      if (dice_.one_in(6)) values = {INT32_MIN, INT32_MAX};
      tokens_.append({.opcode = Opcode::kSet, .setting = Setting::kClamp, .values = values}, {});
    }
  }

  // One with a count of zero, whose other fields would be out of range if it had work to do.
  void add_idle_instruction() {
    Instruction instruction = no_operation(dice_.pick({Unit::kLoad, Unit::kCompute, Unit::kStore}));
    if (dice_.one_in(2)) {
      instruction.transfer = {
          instruction.transfer.memory, 0xffff, 0xffffffff, dice_.below(3), 0, 7, 1, 2, 3, 4};
      if (dice_.one_in(4)) instruction.transfer = {dice_.pick({Memory::kWgt4Bit, Memory{70}}), 0xffff, 0, 1};
    } else {
      instruction = random_operation();
      const int64_t last = config_.depth(Memory::kAcc) - 1;
      instruction.loops = {0, 1, 3, 3, last, last};
      instruction.loops.*dice_.pick({&Loops::uop_end, &Loops::iter_out, &Loops::iter_in}) = 0;
    }
    tokens_.append(instruction, {});
  }

  const Config& config_;
  Encoding encoding_;
  Dice dice_;
  TokenInserter tokens_;
  ArrayMode mode_;
  Bytes window_;
  std::map<Memory, std::vector<bool>> defined_;
  std::vector<Range> loaded_;  // DRAM bytes
  std::vector<Range> stored_;
};

}  // namespace
}  // namespace random_programs

RandomProgram random_program(const Config& config, uint64_t seed, int actions) {
  random_programs::Generator generator(config, seed);
  for (int i = 0; i < actions; ++i) generator.add_action();
  return generator.finish();
}

}  // namespace vtakit
