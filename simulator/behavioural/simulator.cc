#include "simulator/behavioural/simulator.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "hardware/isa/fault.h"
#include "simulator/behavioural/engine.h"
#include "simulator/behavioural/program.h"
#include "simulator/behavioural/race_checker.h"
#include "simulator/behavioural/simd/kernels.h"
#include "simulator/behavioural/staging.h"
#include "support/text.h"

namespace vtakit {

using namespace behavioural;

namespace {

std::unique_ptr<Engine> make_engine(const Config& config, const std::string& name) {
  const std::vector<std::string> names = available_engines();
  const size_t first = name.empty() ? 0 : std::ranges::find(names, name) - names.begin();
  if (first == names.size())
    fail("this processor has no engine \"{}\"; the choices are {}", name, join(names, ", "));

  const std::vector<const Kernels*> kernels = supported_kernels();
  for (size_t i = first; i < kernels.size(); ++i) {
    if (kernels[i]->lanes <= config.block_out()) return make_vector_engine(config, *kernels[i]);
  }
  return make_reference_engine(config);
}

}  // namespace

std::vector<std::string> available_engines() {
  std::vector<std::string> names;
  for (const Kernels* kernels : supported_kernels()) names.emplace_back(kernels->name);
  names.emplace_back("reference");
  return names;
}

// The control path: fetch, tokens, micro-ops, settings and every check. The engine does the rest.
class Simulator::Machine {
 public:
  Machine(const Config& config, const SimulatorOptions& options)
      : config_(config),
        encoding_(config),
        programs_(config),
        engine_(make_engine(config, options.engine)),
        staging_(config_, *engine_),
        micro_ops_(config.depth(Memory::kUop)),
        scales_(size_t{2} * kScaleElements * config.block_out()) {
    if (options.verify) race_checker_.emplace(config);
  }

  Counters run(std::span<std::byte> window, int64_t address, int64_t count, const StoreHook& after_store) {
    last_program_ = {};
    Program& program = programs_.fetch(window, address, count);
    if (!program.flow || program.flow->before != tokens_) {
      program.flow = follow_tokens(config_, program.instructions, tokens_);
    }
    if (race_checker_) {
      race_checker_->begin_launch(program.instructions, address, address + std::ssize(program.encoded),
                                  tokens_);
    }
    settings_ = {};

    for (const int32_t index : program.flow->order) {
      const Instruction& instruction = program.instructions[index];
      const std::span<const MicroOp> micro_ops = micro_ops_of(instruction);
      check_indices(config_, index, instruction, largest_fields(micro_ops));
      if (race_checker_) race_checker_->check(index, micro_ops, settings_.mode.on(instruction));
      execute(instruction, micro_ops, window.data());
      if (instruction.opcode == Opcode::kStore && after_store) after_store(index);
    }

    if (race_checker_) race_checker_->end_launch();
    tokens_ = program.flow->after;
    last_program_ = program.instructions;
    return program.counters;
  }

  void reset() {
    tokens_ = {};
    if (race_checker_) race_checker_->reset();
  }

  const Tokens& tokens() const { return tokens_; }
  std::span<const Instruction> last_program() const { return last_program_; }

 private:
  // What SET has set in this launch.
  struct Settings {
    int8_t pad_value = 0;
    Clamp clamp;
    ArrayMode mode;
    bool interleave_inp = false;
    bool interleave_out = false;
  };

  // Empty unless the instruction has steps.
  std::span<const MicroOp> micro_ops_of(const Instruction& instruction) const {
    const Loops& loops = instruction.loops;
    if (loops.steps() == 0) return {};
    return std::span(micro_ops_).subspan(loops.uop_begin, loops.uop_end - loops.uop_begin);
  }

  void execute(const Instruction& instruction, std::span<const MicroOp> micro_ops, std::byte* window) {
    const Transfer& transfer = instruction.transfer;
    switch (instruction.opcode) {
      case Opcode::kLoad:
        if (transfer.x_size > 0) load(transfer, window);
        break;
      case Opcode::kStore:
        if (transfer.x_size == 0) break;
        settings_.interleave_out ? staging_.store_interleaved(transfer, window)
                                 : engine_->store(transfer, window);
        break;
      case Opcode::kGemm:
      case Opcode::kGemmX:
        if (!micro_ops.empty())
          engine_->gemm(instruction, micro_ops,
                        {settings_.mode.on(instruction), settings_.clamp, scales_.data()});
        break;
      case Opcode::kAlu:
        if (!micro_ops.empty()) engine_->alu(instruction, micro_ops, settings_.clamp);
        break;
      case Opcode::kSet: set(instruction.setting, instruction.values); break;
      case Opcode::kFinish: break;
    }
  }

  void load(const Transfer& transfer, const std::byte* window) {
    switch (transfer.memory) {
      case Memory::kUop: return load_micro_ops(transfer, window);
      case Memory::kScale: return load_scales(transfer, window);
      case Memory::kWgtRows:
      case Memory::kWgtColumns: return staging_.gather_weights(transfer, window);
      case Memory::kInp:
        return settings_.interleave_inp ? staging_.load_interleaved(transfer, window, settings_.pad_value)
                                        : engine_->load(transfer, window, settings_.pad_value);
      default: return engine_->load(transfer, window, 0);
    }
  }

  void load_scales(const Transfer& transfer, const std::byte* window) {
    const int64_t element_bytes = config_.element_bytes(Memory::kScale);
    const auto copy = [&](int64_t sram, int64_t dram, int64_t count) {
      std::memcpy(&scales_[sram * 2 * config_.block_out()], window + dram * element_bytes,
                  count * element_bytes);
    };
    for_each_run(transfer, copy, [](int64_t /*sram*/, int64_t /*count*/) {});
  }

  void load_micro_ops(const Transfer& transfer, const std::byte* window) {
    const auto decode = [&](int64_t sram, int64_t dram, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        micro_ops_[sram + i] = encoding_.decode_micro_op(window + (dram + i) * encoding_.micro_op_bytes());
      }
    };
    for_each_run(transfer, decode,
                 [&](int64_t sram, int64_t count) { std::fill_n(&micro_ops_[sram], count, MicroOp{}); });
  }

  void set(Setting setting, const std::array<int64_t, 2>& values) {
    switch (setting) {
      case Setting::kPadValue: settings_.pad_value = static_cast<int8_t>(values[0]); break;
      case Setting::kClamp:
        settings_.clamp = {static_cast<int32_t>(values[0]), static_cast<int32_t>(values[1])};
        break;
      case Setting::kMode: settings_.mode = ArrayMode::from_values(values); break;
      case Setting::kInterleaveInp: settings_.interleave_inp = (values[0] & 1) != 0; break;
      case Setting::kInterleaveOut: settings_.interleave_out = (values[0] & 1) != 0; break;
    }
  }

  Config config_;
  Encoding encoding_;
  ProgramCache programs_;
  std::span<const Instruction> last_program_;  // in `programs_`
  std::unique_ptr<Engine> engine_;
  Staging staging_;
  std::optional<RaceChecker> race_checker_;

  std::vector<MicroOp> micro_ops_;
  std::vector<int32_t> scales_;
  Tokens tokens_{};
  Settings settings_;
};

Simulator::Simulator(const Config& config, const SimulatorOptions& options) {
  validate(config);
  machine_ = std::make_unique<Machine>(config, options);
}

Simulator::~Simulator() = default;

Counters Simulator::run(std::span<std::byte> window, int64_t program_address, int64_t instruction_count,
                        const StoreHook& after_store) {
  try {
    return machine_->run(window, program_address, instruction_count, after_store);
  } catch (...) {
    reset();
    throw;
  }
}

void Simulator::reset() { machine_->reset(); }

Tokens Simulator::spare_tokens() const { return machine_->tokens(); }

std::span<const Instruction> Simulator::last_program() const { return machine_->last_program(); }

}  // namespace vtakit
