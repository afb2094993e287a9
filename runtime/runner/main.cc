// vtakit-run: runs a module with no compiler at hand. It is small enough to copy to a board.
#include <getopt.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <optional>

#include "driver/devices/open.h"
#include "runtime/exec/session.h"
#include "runtime/module/device_choice.h"
#include "runtime/module/module_file.h"
#include "runtime/module/tensor_files.h"
#include "runtime/remote/serve.h"
#include "support/formats/npy.h"
#include "support/stopwatch.h"
#include "support/terminal.h"

namespace vtakit::runtime {
namespace {

constexpr const char* kUsage =
    "usage: vtakit-run MODULE.vta --input [NAME=]FILE.npy|.npz ... [--output DIR] [--device D] [--threads N] "
    "[--repeat N]\n"
    "       vtakit-run --selftest MODULE.vta|CONFIG [--device D]\n"
    "       vtakit-run --serve [--selftest] [--device D]   (what vtakit starts over ssh)\n"
    "D is sim (the default), uio[:OVERLAY.dtbo] or litex[:PORT]; a native build also has rtl, "
    "xrt:FILE.xclbin and "
    "cuda\n";

struct Options {
  std::string module;
  std::vector<std::string> inputs;
  std::filesystem::path output;
  std::string device = "sim";
  int threads = available_threads();
  int repeat = 1;
  bool selftest = false;
  bool serve = false;
  bool help = false;
};

bool parse_count(std::string_view text, int& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count >= 1;
}

// With getopt, which the C library has, to keep the program small.
std::optional<Options> parse_options(int argc, char** argv) {
  constexpr std::array<option, 9> kFlags{{{"input", required_argument, nullptr, 'i'},
                                          {"output", required_argument, nullptr, 'o'},
                                          {"device", required_argument, nullptr, 'd'},
                                          {"threads", required_argument, nullptr, 't'},
                                          {"repeat", required_argument, nullptr, 'r'},
                                          {"selftest", no_argument, nullptr, 's'},
                                          {"serve", no_argument, nullptr, 'v'},
                                          {"help", no_argument, nullptr, 'h'}}};
  Options options;
  bool valid = true;
  for (int flag = 0; (flag = ::getopt_long(argc, argv, "i:o:h", kFlags.data(), nullptr)) != -1;) {
    switch (flag) {
      case 'i': options.inputs.emplace_back(optarg); break;
      case 'o': options.output = optarg; break;
      case 'd': options.device = optarg; break;
      case 't': valid &= parse_count(optarg, options.threads); break;
      case 'r': valid &= parse_count(optarg, options.repeat); break;
      case 's': options.selftest = true; break;
      case 'v': options.serve = true; break;
      case 'h': return Options{.help = true};
      default: valid = false;
    }
  }
  if (!valid || (optind == argc) != options.serve) return std::nullopt;
  if (options.serve) return options;
  options.module = argv[optind];
  options.inputs.insert(options.inputs.end(), argv + optind + 1, argv + argc);
  return options;
}

std::vector<NamedTensor> read_numpy_file(const std::filesystem::path& path) {
  const Bytes content = read_file(path);
  return with_context(path.string(), [&]() -> std::vector<NamedTensor> {
    if (is_zip(content)) return parse_npz(content);
    return {{"", parse_npy(content)}};
  });
}

std::vector<Tensor> read_inputs(std::span<const Port> ports, std::span<const std::string> arguments) {
  std::vector<GivenArrays> given;
  for (const std::string& argument : arguments) {
    const auto [input, path] = split_input_argument(ports, argument);
    given.push_back({input, path, read_numpy_file(path)});
  }
  return fit_inputs(ports, bind_arrays(ports, given));
}

void run_self_test(const Options& options) {
  const std::string& source = options.module;
  const KnownConfig known{
      source, source.ends_with(".vta") ? read_module(source).accelerator.config : load_config(source)};
  self_test(options.device, {&known, 1}, print_step);
  fmt::print("{} passed.\n", options.device);
}

void run(const Options& options) {
  if (options.selftest || options.serve || !leaves_accelerator_out(options.device))
    check_device_name(options.device);
  if (options.serve) return (options.selftest ? remote::serve_self_test : remote::serve_run)(options.device);
  if (options.selftest) return run_self_test(options);
  const Module module = read_module(options.module);
  require_match(module, options.device);
  if (!options.output.empty()) {
    Paths inputs{options.module};
    for (const std::string& input : options.inputs)
      inputs.emplace_back(split_input_argument(module.inputs, input).second);
    require_not_read(existing_files(run_folder(options.output)), inputs);
  }
  Session session(module, {.threads = options.threads, .open_device = [&] {
                             return open_device(options.device, module.accelerator.config);
                           }});
  const Samples samples(module.inputs, read_inputs(module.inputs, options.inputs));
  session.reserve(samples.count());

  std::vector<Tensor> outputs;
  double seconds = 0;
  for (int repeat = 0; repeat < options.repeat; ++repeat) {
    const Stopwatch stopwatch;
    outputs = session.run(samples);
    seconds = repeat == 0 ? stopwatch.seconds() : std::min(seconds, stopwatch.seconds());
  }
  if (!options.output.empty()) write_outputs(options.output, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    fmt::print("output {}: {} {}\n", i, printable(module.outputs[i].name),
               format_type(outputs[i].dtype(), outputs[i].shape()));
  }
  fmt::print("samples: {}\nseconds: {:.6f}\n", samples.count(), seconds);
}

}  // namespace
}  // namespace vtakit::runtime

int main(int argc, char** argv) {
  using namespace vtakit::runtime;
  const std::optional<Options> options = parse_options(argc, argv);
  if (!options || options->help) {
    std::fputs(kUsage, options ? stdout : stderr);
    return options ? 0 : 2;
  }
  try {
    run(*options);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      vtakit::fail("cannot write the results: {}", std::strerror(errno));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vtakit-run: %s\n", vtakit::printable(error.what()).c_str());
    return 1;
  }
}
