#include "report/advice.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "boards/fit.h"
#include "hardware/isa/encoding.h"
#include "runtime/exec/thread_pool.h"
#include "simulator/memory/dram_timing.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit::explore {
namespace {

// A saving below this is not worth a sentence.
constexpr double kNotableSaving = 0.03;
// A bus that carries data in this share of the cycles counts as full.
constexpr double kFullBus = 0.6;

struct Doubling {
  std::string_view words;
  std::string_view key;
  int Config::* setting;
};

constexpr std::array<Doubling, 9> kDoublings{{
    {"twice the array's inputs", "LOG_BLOCK_IN", &Config::log_block_in},
    {"twice the array's outputs", "LOG_BLOCK_OUT", &Config::log_block_out},
    {"twice the batch", "LOG_BATCH", &Config::log_batch},
    {"twice the input buffer", "LOG_INP_BUFF_SIZE", &Config::log_inp_buff_size},
    {"twice the weight buffer", "LOG_WGT_BUFF_SIZE", &Config::log_wgt_buff_size},
    {"twice the accumulator buffer", "LOG_ACC_BUFF_SIZE", &Config::log_acc_buff_size},
    {"twice the micro-op buffer", "LOG_UOP_BUFF_SIZE", &Config::log_uop_buff_size},
    {"a bus twice as wide", "LOG_BUS_WIDTH", &Config::log_bus_width},
    {"bursts twice as long", "LOG_BURST_BEATS", &Config::log_burst_beats},
}};

std::vector<Upgrade> upgrades_of(const Config& config) {
  std::vector<Upgrade> upgrades;
  for (const auto& [words, key, setting] : kDoublings) {
    upgrades.push_back({fmt::format("{} ({} {})", words, key, config.*setting + 1), config});
    ++(upgrades.back().config.*setting);
  }
  // The depthwise mode needs a square array, so growing both sides is a step of its own.
  if (config.log_block_in == config.log_block_out) {
    upgrades.push_back(
        {fmt::format("an array twice as wide and tall (LOG_BLOCK {})", config.log_block_in + 1), config});
    upgrades.back().config.log_block_in = ++upgrades.back().config.log_block_out;
  }
  for (const auto& [name, enabled] : kExtensionSwitches) {
    if (config.extensions.*enabled) continue;
    upgrades.push_back({fmt::format("the {} extension", name), config});
    upgrades.back().config.extensions.*enabled = true;
  }
  return upgrades;
}

bool is_valid(const Config& config) {
  try {
    validate(config);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// For each layer. Empty if the config is out of range, or cannot run these layers in these launches.
std::vector<double> cycles_per_sample(const Config& config, const accel::Network& network) {
  if (!is_valid(config)) return {};
  const auto is_shared = [](const accel::Segment& segment) { return segment.layers.size() > 1; };
  if (!accel::layers_can_share_a_launch(config) && std::ranges::any_of(network.segments, is_shared))
    return {};
  const std::optional<accel::Program> program = accel::compile_if_feasible(config, network);
  if (!program) return {};
  std::vector<double> cycles;
  for (const accel::Launch& launch : program->launches) {
    for (const accel::CompiledLayer& layer : launch.layers)
      cycles.push_back(static_cast<double>(layer.cycles) / config.batch());
  }
  return cycles;
}

std::string remark_on(const Design& design, const Config& changed) {
  const Config& config = design.config;
  for (const auto& [name, enabled] : kExtensionSwitches) {
    if (config.extensions.*enabled == changed.extensions.*enabled) continue;
    const auto waiting = std::ranges::count(design.rows, name, &placement::Row::missing_extension);
    if (waiting > 0)
      return fmt::format("would also take {} step(s) off the host, which is not counted here", waiting);
  }
  const Encoding before(config);
  const Encoding after(changed);
  if (after.instruction_bytes() > before.instruction_bytes() ||
      after.micro_op_bytes() > before.micro_op_bytes()) {
    return "needs wider instructions or micro-ops, which take longer to fetch";
  }
  return "";
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string describe_array(const Config& config, const LayerProfile& layer, const std::string& share) {
  if (layer.macs == 0)
    return fmt::format("Bound by the array, which only moves and adds values here, in {} of the cycles.",
                       share);
  const double useful = static_cast<double>(layer.macs) /
                        static_cast<double>(layer.counters.gemm_steps * config.macs_per_step());
  if (useful >= 0.75) return fmt::format("Bound by the array, which is busy in {} of the cycles.", share);
  return fmt::format(
      "Bound by the array, which is busy in {} of the cycles but uses only {} of its multipliers: {}.", share,
      percent(useful),
      layer.is_depthwise ? "each output channel reads one input channel"
                         : "the layer's channels do not fill its blocks, or it multiplies padding");
}

std::string describe_loads(const Config& config, const LayerProfile& layer, const std::string& share) {
  const auto bytes = static_cast<double>(layer.events.dram_read_bytes);
  const int64_t competing_bytes = config.dram == DramKind::kIdeal ? 0 : layer.events.dram_write_bytes;
  const double bus_use = (bytes + competing_bytes) / (layer.cycles * dram_bytes_per_cycle(config));
  if (bus_use < kFullBus) {
    return fmt::format(
        "Bound by the delay of loads: compute waits for them in {} of the cycles, though the bus is only {} "
        "full.",
        share, percent(bus_use));
  }
  const auto [inputs, weights] = std::pair(layer.counters.inp_load_bytes, layer.counters.wgt_load_bytes);
  return fmt::format(
      "Bound by DRAM bandwidth: compute waits for loads in {} of the cycles, and {} are {} of what it reads.",
      share, weights > inputs ? "weights" : "inputs",
      percent(static_cast<double>(std::max(inputs, weights)) / bytes));
}

}  // namespace

std::vector<Upgrade> try_upgrades(const Design& design, const std::optional<Board>& board, int threads) {
  std::vector<Upgrade> candidates = upgrades_of(design.config);
  // The design itself comes last. It is scheduled afresh like the others, since its schedules may be a
  // user's.
  std::vector<std::vector<double>> cycles(candidates.size() + 1);
  runtime::ThreadPool pool(std::clamp<int>(threads, 1, std::ssize(cycles)));
  pool.for_each(std::ssize(cycles), pool.size(), [&](size_t index, int /*thread*/) {
    const Config& config = index < candidates.size() ? candidates[index].config : design.config;
    cycles[index] = cycles_per_sample(config, design.network);
  });

  const std::vector<double>& before = cycles.back();
  std::vector<Upgrade> upgrades;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const std::vector<double>& after = cycles[index];
    if (before.empty() || after.empty()) continue;
    Upgrade& upgrade = upgrades.emplace_back(std::move(candidates[index]));
    if (board) upgrade.lacks = join(fit_problems(upgrade.config, *board), "; ");
    upgrade.only_throughput = upgrade.config.batch() > design.config.batch();
    upgrade.remark = upgrade.only_throughput ? "raises throughput, but one sample takes no less time"
                                             : remark_on(design, upgrade.config);
    upgrade.saving = 1 - std::reduce(after.begin(), after.end()) / std::reduce(before.begin(), before.end());
    for (size_t layer = 0; layer < before.size(); ++layer)
      upgrade.layer_savings.push_back(1 - after[layer] / before[layer]);
  }
  std::ranges::stable_sort(upgrades, std::greater{}, &Upgrade::saving);
  return upgrades;
}

std::string describe_bound(const Config& config, const LayerProfile& layer) {
  const auto* const longest = std::ranges::max_element(layer.activities);
  const std::string share = percent(static_cast<double>(*longest) / static_cast<double>(layer.cycles));
  switch (static_cast<Activity>(longest - layer.activities.begin())) {
    case Activity::kArray: return describe_array(config, layer, share);
    case Activity::kWaitForLoad: return describe_loads(config, layer, share);
    case Activity::kAlu:
      return fmt::format("Bound by the ALU, whose passes over the sums take {} of the cycles.", share);
    case Activity::kOwnLoads:
      return fmt::format(
          "Bound by loading parameters and micro-ops, for which compute stops in {} of the cycles.", share);
    case Activity::kWaitForStore:
      return fmt::format("Bound by storing its results, for which compute waits in {} of the cycles.", share);
    case Activity::kWaitForFetch: break;
  }
  return fmt::format(
      "Bound by fetching instructions, for which compute waits in {} of the cycles: each does little work.",
      share);
}

std::string describe_help(std::span<const Upgrade> upgrades, size_t layer) {
  const auto saving = [layer](const Upgrade* upgrade) { return upgrade->layer_savings[layer]; };
  std::vector<const Upgrade*> helpful;
  for (const Upgrade& upgrade : upgrades) {
    if (saving(&upgrade) >= kNotableSaving) helpful.push_back(&upgrade);
  }
  if (helpful.empty())
    return fmt::format("No single step of a setting saves it {}.", percent(kNotableSaving));
  std::ranges::stable_sort(helpful, std::greater{}, [&](const Upgrade* upgrade) {
    return std::tuple(upgrade->lacks.empty(), !upgrade->only_throughput, saving(upgrade));
  });
  const auto change = [](const Upgrade* upgrade) {
    if (!upgrade->lacks.empty()) return upgrade->change + ", which does not fit the board";
    return upgrade->only_throughput ? upgrade->change + ", if samples can be run together" : upgrade->change;
  };
  std::string text = fmt::format("It would take {} fewer cycles a sample with {}",
                                 percent(saving(helpful[0])), change(helpful[0]));
  if (helpful.size() > 1)
    text += fmt::format("; or {} fewer with {}", percent(saving(helpful[1])), change(helpful[1]));
  return text + ".";
}

}  // namespace vtakit::explore
