// Recorded streams: case.json, the decoder and disassembler, the behavioural simulator and the timing model.
#include <nlohmann/json.hpp>

#include "driver/recorded_stream.h"
#include "driver/sim_device.h"
#include "hardware/isa/disassembler.h"
#include "hardware/isa/encoding.h"
#include "simulator/behavioural/program.h"
#include "simulator/random/random_program.h"
#include "support/byte_reader.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/mutate.h"
#include "tests/testing/fixtures.h"

namespace vtakit::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxStreamSeedBytes = 24 << 10;

// Work within the simulator's limit is legal, and may take minutes. Past the limit it must be refused.
bool is_legal_but_slow(const Config& config, std::span<const Instruction> program) {
  double steps = 0;
  for (const Instruction& each : program) {
    const Transfer& transfer = each.transfer;
    steps += static_cast<double>(each.loops.steps() + transfer.padded_height() * transfer.padded_width());
    if (each.opcode == Opcode::kFinish) break;
  }
  const double macs = steps * std::max(config.macs_per_step(), 256);
  return macs > 1 << 25 && macs <= 2.0 * behavioural::kMaxLaunchMacs;
}

void read_stream_input(const std::string& input) {
  const RecordedStream stream = load_recorded_stream(write_folder(unpack(input)));
  const std::vector<Instruction> program = stream.program();
  disassemble(program);
  if (is_legal_but_slow(stream.config, program)) return;
  for (const bool verify : {false, true}) {
    const std::unique_ptr<Device> device = open_sim_device(stream.config, {.verify = verify});
    Replay replay(stream, *device);
    replay.run();
    if (!verify) device->cycles();
  }
}

std::string seed_of_random_program(uint64_t seed) {
  const Config config = random_config(seed, {.max_log_batch = 1, .max_log_block = 4});
  const RandomProgram program = random_program(config, seed, 4);
  const std::string_view window = as_text(program.window);
  const std::vector<std::byte> encoded = Encoding(config).encode(program.instructions);
  const Json recording{
      {"program", {{"address", program.program_address}, {"count", program.instructions.size()}}},
      {"memory",
       {{{"address", 0}, {"file", "data.bin"}},
        {{"address", program.program_address}, {"file", "program.bin"}}}},
      {"expect", Json::array()}};
  return pack({{"case.json", recording.dump()},
               {"config.json", config_to_json(config).dump()},
               {"data.bin", std::string(window)},
               {"program.bin", std::string(as_text(encoded))}});
}

std::vector<std::string> stream_seeds() {
  std::vector<std::string> seeds;
  for (uint64_t seed = 0; seed < 64; ++seed) seeds.push_back(seed_of_random_program(seed));
  for (const fs::path& folder : entries_of(shared_dir() / "streams")) {
    Bundle bundle;
    for (const fs::path& file : entries_of(folder)) bundle[file.filename()] = read_input(file);
    seeds.push_back(pack(bundle));
  }
  std::erase_if(seeds, [](const std::string& seed) { return seed.size() > kMaxStreamSeedBytes; });
  return seeds;
}

void change_instruction_field(const Config& config, std::string& program, Dice& dice) {
  const Encoding encoding(config);
  const int64_t count = std::ssize(program) / encoding.instruction_bytes();
  if (count == 0) return;
  char* bytes = &program[dice.below(count) * encoding.instruction_bytes()];
  const Instruction instruction = encoding.decode(reinterpret_cast<const std::byte*>(bytes));
  const std::span<const Field> fields =
      encoding.fields(instruction.opcode, instruction.operation, instruction.transfer.memory);
  const Field& field = fields[dice.below(std::ssize(fields))];
  const int64_t value = odd_integer(dice, field.get(instruction));
  for (int bit = 0; bit < field.bits; ++bit) {
    const int at = field.offset + bit;
    bytes[at / 8] = static_cast<char>((bytes[at / 8] & ~(1 << at % 8)) | (value >> bit & 1) << at % 8);
  }
}

void mutate_stream(std::string& input, Dice& dice) {
  Bundle bundle = unpack(input);
  if (dice.one_in(4)) {
    mutate_text(bundle[dice.pick({"case.json", "config.json"})], dice);
  } else {
    error_of([&] {
      change_instruction_field(config_from_json(parse_json(bundle["config.json"])), bundle["program.bin"],
                               dice);
    });
  }
  input = pack(bundle);
}

}  // namespace

const Target kStream{"stream", read_stream_input, stream_seeds, mutate_stream};

}  // namespace vtakit::fuzz
