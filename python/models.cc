// Quantising, compiling and running models.

#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>

#include "bindings.h"
#include "cli/execution.h"
#include "cli/input_files.h"
#include "cli/remote_run.h"
#include "compiler/frontend/read_model.h"
#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/specialize.h"
#include "compiler/quantize/quantize.h"
#include "runtime/module/device_choice.h"
#include "runtime/module/module_file.h"
#include "runtime/module/samples.h"
#include "support/output_folder.h"
#include "support/stopwatch.h"

namespace vtakit::python {
namespace {

namespace fs = std::filesystem;
using runtime::Port;
using Sources = std::vector<DataSource>;

// A module, and what its report needs beside it.
struct Compiled {
  runtime::Module module;
  double seconds = 0;

  cli::ModelReport report() const {
    cli::ModelReport report(module);
    report.compile_seconds = seconds;
    return report;
  }
};

struct RunResult {
  Tensors outputs;
  std::string report;
  std::string text;
};

struct CompileSettings {
  CompileOptions options;
  std::optional<fs::path> schedules;
};

Compiled compile_graph(const std::function<Graph()>& import, const CompileSettings& settings) {
  const Stopwatch stopwatch;
  CompileOptions options = settings.options;
  const Json schedules = settings.schedules ? cli::read_schedule_file(*settings.schedules) : Json();
  if (settings.schedules) options.placement.schedules = &schedules;
  return {compile(import(), options), stopwatch.seconds()};
}

// A tensor for each port. Arrays for inputs of their own are held to the rules of `vtakit run`.
Tensors gather_inputs(const std::vector<Port>& ports, const Sources& sources,
                      const std::optional<ImageOptions>& images) {
  const auto is_array = [](const DataSource& source) { return std::holds_alternative<Tensor>(source.data); };
  if (images || sources.size() > ports.size() || !std::ranges::all_of(sources, is_array)) {
    return Dataset(ports, sources, images.value_or(ImageOptions{})).stacked();
  }
  Names names;
  for (const DataSource& source : sources) names.push_back(source.input);
  Tensors inputs;
  for (const size_t position : runtime::match_inputs(ports, names)) {
    inputs.push_back(std::get<Tensor>(sources[position].data));
  }
  return inputs;
}

// A module on a device that stays open from its first run until close(). Threads take turns.
class OpenModule {
 public:
  OpenModule(const Compiled& compiled, const std::string& device, bool verify, std::optional<int64_t> threads)
      : flags_{.device = device, .verify = verify, .threads = threads.value_or(runtime::available_threads())},
        predicted_(compiled.report()) {
    const std::string_view compiled_for = runtime::mismatch(compiled.module, device);
    require(compiled_for.empty(),
            "the module was compiled {}; for the device {}, compile it with accelerator=False{}",
            compiled_for, device,
            uses_gpu(compiled.module) || device == "cuda" ? fmt::format(" and fallback=\"{}\"", device) : "");
    require(flags_.threads >= 1, "threads takes a whole number from 1 up, not {}", flags_.threads);
  }

  RunResult run(const Tensors& inputs) {
    const std::lock_guard lock(mutex_);
    // A run that fails takes its device with it.
    std::unique_ptr<cli::Executor> executor =
        executor_ ? std::move(executor_) : std::make_unique<cli::Executor>(flags_);
    cli::ModelReport report = predicted_;
    Tensors outputs = executor->run(inputs, report);
    executor_ = std::move(executor);
    return {std::move(outputs), to_text(cli::to_json(report)), to_string(report)};
  }

  void close() {
    const std::lock_guard lock(mutex_);
    executor_.reset();
  }

 private:
  cli::RunFlags flags_;
  cli::ModelReport predicted_;
  std::mutex mutex_;
  std::unique_ptr<cli::Executor> executor_;
};

void bind_data(nb::module_& module) {
  nb::class_<Port>(module, "Port")
      .def_ro("name", &Port::name)
      .def_prop_ro("dtype", [](const Port& port) { return name_of(port.dtype); })
      .def_ro("shape", &Port::shape);

  nb::class_<DataSource>(module, "DataSource")
      .def_static("file",
                  [](const std::string& input, const fs::path& path) { return DataSource{input, path}; })
      .def_static("array", [](const std::string& input, nb::handle array) {
        return DataSource{input, to_tensor(array)};
      });

  nb::class_<ImageOptions>(module, "ImageOptions")
      .def(nb::init<>())
      .def("set_size",
           [](ImageOptions& options, int64_t height, int64_t width) { options.size = {height, width}; })
      .def("set_shorter_side", [](ImageOptions& options, int64_t side) { options.shorter_side = side; })
      .def_rw("mean", &ImageOptions::mean)
      .def_rw("deviation", &ImageOptions::deviation)
      .def_rw("bgr", &ImageOptions::bgr);

  module.def("gather_inputs", &gather_inputs, nb::arg("ports"), nb::arg("sources"), nb::arg("images").none(),
             Unlocked());
  module.def("require_not_read", &require_not_read);
  module.def("write_file",
             [](const fs::path& path, const nb::bytes& content) { write_file(path, view_of(content)); });
}

void bind_quantizer(nb::module_& module) {
  using quantize::Options;
  nb::class_<Options>(module, "QuantizeOptions")
      .def(nb::init<>())
      .def("set_method",
           [](Options& options, std::string_view name) { options.method = quantize::method_named(name); })
      .def_rw("percentile", &Options::percentile)
      .def_rw("per_channel", &Options::per_channel)
      .def_rw("correct_bias", &Options::correct_bias)
      .def_rw("equalize", &Options::equalize)
      .def_rw("round_nearest", &Options::round_nearest)
      .def_rw("min_snr_db", &Options::min_snr_db)
      .def_rw("float_layers", &Options::float_layers);

  module.def("quantize", [](const ParsedModel& model, const Sources& sources, const ImageOptions& images,
                            Options options, const quantize::Progress& progress) {
    options.progress = progress;
    options.threads = runtime::available_threads();
    const quantize::Result result = [&] {
      const nb::gil_scoped_release unlocked;
      return quantize::quantize(model, Dataset(input_ports(model), sources, images), options);
    }();
    return std::pair(to_bytes(result.onnx), quantize::to_json_text(result));
  });
}

void bind_compiler(nb::module_& module) {
  nb::class_<CompileSettings>(module, "CompileSettings")
      .def(
          "__init__",
          [](CompileSettings* self, const Config& config, bool use_accelerator, const std::string& target,
             const std::map<std::string, std::string>& pins, const std::optional<fs::path>& schedules,
             const std::string& fallback) {
            require(fallback == "cpu" || fallback == "cuda", "fallback takes cpu or cuda, not '{}'",
                    fallback);
            new (self) CompileSettings{{config, use_accelerator, target, {.pins = pins}, fallback == "cuda"},
                                       schedules};
          },
          nb::arg("config"), nb::arg("use_accelerator"), nb::arg("target"), nb::arg("pins"),
          nb::arg("schedules").none(), nb::arg("fallback"));

  module.def("target_for", [](const std::string& device) { return cli::target_for(device); }, Unlocked());

  nb::class_<RunResult>(module, "RunResult")
      .def_ro("outputs", &RunResult::outputs)
      .def_ro("report", &RunResult::report)
      .def_ro("text", &RunResult::text);

  nb::class_<Compiled>(module, "Module")
      .def_static(
          "load", [](const fs::path& path) { return Compiled{runtime::read_module(path)}; }, Unlocked())
      .def(
          "save",
          [](const Compiled& self, const fs::path& path) { runtime::write_module(path, self.module); },
          Unlocked())
      .def("inputs", [](const Compiled& self) { return self.module.inputs; })
      .def("outputs", [](const Compiled& self) { return self.module.outputs; })
      .def("report", [](const Compiled& self) { return to_text(cli::to_json(self.report())); })
      .def("text", [](const Compiled& self) { return to_string(self.report()); });

  nb::class_<OpenModule>(module, "OpenModule")
      .def(nb::init<const Compiled&, const std::string&, bool, std::optional<int64_t>>(), nb::arg("module"),
           nb::arg("device"), nb::arg("verify"), nb::arg("threads").none(), nb::keep_alive<1, 2>(),
           Unlocked())
      .def("run", &OpenModule::run, nb::arg("inputs"), Unlocked())
      .def("close", &OpenModule::close, Unlocked());

  nb::class_<ParsedModel>(module, "Model")
      .def_static(
          "open", [](const std::filesystem::path& path) { return read_model(path); }, Unlocked())
      .def_static(
          "parse", [](const nb::bytes& content) { return read_model("the model", view_of(content)); },
          Unlocked())
      .def("files", &ParsedModel::files)
      .def("inputs", [](const ParsedModel& model) { return input_ports(model); })
      .def(
          "compile",
          [](const ParsedModel& model, const std::map<std::string, Shape>& shapes,
             const CompileSettings& settings) {
            for (const auto& [name, shape] : shapes) with_context(name, [&] { element_count(shape); });
            return compile_graph([&] { return model.import({.shapes = shapes}); }, settings);
          },
          Unlocked())
      .def(
          "compile_for",
          [](const ParsedModel& model, const Tensors& inputs, const CompileSettings& settings) {
            return compile_graph([&] { return import_for(model, inputs); }, settings);
          },
          Unlocked());
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_data(module);
  bind_quantizer(module);
  bind_compiler(module);
}

}  // namespace vtakit::python
