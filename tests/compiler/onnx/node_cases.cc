#include "node_cases.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <set>

#include "compiler/frontend/onnx/reader.h"
#include "compiler/pipeline/specialize.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using Tensors = std::vector<Tensor>;

const Texts kShapedByInputs{
    "test_constantofshape", "test_constant_pad", "test_expand",      "test_hannwindow", "test_maxunpool",
    "test_onehot",          "test_range",        "test_reflect_pad", "test_reshape",    "test_resize",
    "test_slice",           "test_split",        "test_tile",        "test_top_k"};

Tensors read_numbered(const fs::path& folder, std::string_view stem) {
  Tensors tensors;
  for (;;) {
    const fs::path path = folder / fmt::format("test_data_set_0/{}_{}.pb", stem, tensors.size());
    if (!fs::exists(path)) return tensors;
    tensors.push_back(read_onnx_tensor(path));
  }
}

// Integers must be equal. Floats get ONNX's relative tolerance, and 16-bit ones two units in their last
// place.
bool matches(const Tensor& found, const Tensor& expected, int64_t index) {
  if (!is_float(expected.dtype())) return found.as_int(index) == expected.as_int(index);
  const double a = found.as_double(index);
  const double b = expected.as_double(index);
  const double tolerance =
      expected.dtype() == DType::kFloat16 ? 1e-4 + 2e-3 * std::abs(b) : 1e-6 + 1e-3 * std::abs(b);
  return a == b || (std::isnan(a) && std::isnan(b)) || (std::isfinite(b) && std::abs(a - b) <= tolerance);
}

void require_equal(const Tensors& found, const Tensors& expected) {
  require(found.size() == expected.size(), "it gives {} outputs", found.size());
  for (size_t k = 0; k < found.size(); ++k) {
    require(found[k].dtype() == expected[k].dtype() && found[k].shape() == expected[k].shape(),
            "output {} is {} {}", k, name_of(found[k].dtype()), format_shape(found[k].shape()));
    for (int64_t i = 0; i < found[k].count(); ++i) {
      require(matches(found[k], expected[k], i), "element {} of output {} is {}, not {}", i, k,
              found[k].as_double(i), expected[k].as_double(i));
    }
  }
}

void run_case(const fs::path& folder, Binding binding, const BackEnd& back_end, Tally& tally) {
  const std::string error = error_of([&] {
    const ParsedModel model = read_model(folder / "model.onnx");
    const Tensors inputs = read_numbered(folder, "input");
    Graph graph = binding == Binding::kFromInputs ? import_for(model, inputs) : model.import();
    require_equal(back_end(std::move(graph), inputs), read_numbered(folder, "output"));
  });
  if (error == "no error") {
    ++tally.passed;
    return;
  }
  ++tally.refused;
  // Two of Debian's CastLike cases give `like` another shape than their models declare.
  const std::string reasons = "vtakit lacks:|its result is random|bfloat16|not its rank|input 'like' must be";
  EXPECT_THAT(error,
              ContainsRegex(binding == Binding::kFromInputs ? reasons : reasons + "|known at compile time"))
      << folder.filename();
}

}  // namespace

Tally run_cases(const fs::path& root, Binding binding, const BackEnd& back_end) {
  const Texts words = binding == Binding::kAtRunTime ? kShapedByInputs : Texts{""};
  Tally tally;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(root), {})) {
    const std::string name = folder.filename();
    if (std::ranges::any_of(words,
                            [&](const std::string& word) { return name.find(word) != std::string::npos; })) {
      run_case(folder, binding, back_end, tally);
    }
  }
  std::cout << root.string() << ": " << tally.passed << " pass, " << tally.refused << " refused\n";
  return tally;
}

}  // namespace vtakit
