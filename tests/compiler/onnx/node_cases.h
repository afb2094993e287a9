// Runs ONNX's own cases, on whatever back end the caller gives.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit {

inline const std::filesystem::path kDebianCases = "/usr/share/libonnx-testdata/data";
inline constexpr int kPassingNodeCases = 874;

// With kAtRunTime, only the cases whose inputs can decide a shape are run.
enum class Binding : uint8_t { kFromInputs, kAtRunTime };

struct Tally {
  int passed = 0;
  int refused = 0;
};

using BackEnd = std::function<std::vector<Tensor>(Graph graph, const std::vector<Tensor>& inputs)>;

// Every case must pass, or be refused for a reason that names what it lacks.
Tally run_cases(const std::filesystem::path& root, Binding binding, const BackEnd& back_end);

}  // namespace vtakit
