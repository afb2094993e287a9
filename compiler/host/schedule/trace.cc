#include "compiler/host/schedule/trace.h"

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/formats/json.h"
#include "support/text.h"

namespace vtakit::kernel {
namespace {

constexpr const char* kFormat = "vtakit-schedule";
constexpr int kVersion = 1;

// A step is a list: its function, its names, then its numbers.
Step parse_step(const Json& list) {
  require(list.is_array() && !list.empty() && list[0].is_string(),
          "step {} is not a list that starts with a name", list.dump());
  Step step{list[0].get<std::string>()};
  for (size_t i = 1; i < list.size(); ++i) {
    if (list[i].is_string()) {
      step.names.push_back(list[i].get<std::string>());
    } else {
      require(list[i].is_number_integer(), "step {} may hold only names and integers", list.dump());
      step.numbers.push_back(list[i].get<int64_t>());
    }
  }
  return step;
}

}  // namespace

std::string to_string(const Step& step) {
  std::vector<std::string> arguments = step.names;
  for (const int64_t number : step.numbers) arguments.push_back(std::to_string(number));
  return step.function + "(" + join(arguments, ", ") + ")";
}

void save_trace(const std::filesystem::path& path, const Trace& trace) {
  Json steps = Json::array();
  for (const Step& step : trace) {
    Json& list = steps.emplace_back(Json::array({step.function}));
    for (const std::string& name : step.names) list.push_back(name);
    for (const int64_t number : step.numbers) list.push_back(number);
  }
  write_json_file(path, {{"format", kFormat}, {"version", kVersion}, {"steps", steps}});
}

Trace load_trace(const std::filesystem::path& path) {
  Json file = read_json_file(path);
  return with_context(path.string(), [&] {
    require(file.is_object() && file["format"] == kFormat && file["steps"].is_array(),
            R"(this is not a schedule's trace, which has "format": "{}" and a list of "steps")", kFormat);
    require(file["version"] == kVersion, "the trace has version {}, and this vtakit reads version {}",
            file["version"].dump(), kVersion);
    Trace trace;
    for (const Json& step : file["steps"]) trace.push_back(parse_step(step));
    return trace;
  });
}

}  // namespace vtakit::kernel
