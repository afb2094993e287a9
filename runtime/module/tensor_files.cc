#include "runtime/module/tensor_files.h"

#include <algorithm>
#include <functional>

#include "runtime/module/samples.h"
#include "support/formats/npy.h"
#include "support/text.h"

namespace vtakit::runtime {
namespace {

template <typename Named>
std::string quoted_names(const Named& items) {
  std::vector<std::string> names;
  for (const auto& item : items) names.push_back("'" + item.name + "'");
  return names.empty() ? "nothing" : join(names, ", ");
}

// numpy.savez calls them arr_0, arr_1 and so on.
bool are_positional(std::span<const NamedTensor> arrays) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].name != fmt::format("arr_{}", i)) return false;
  }
  return true;
}

}  // namespace

std::vector<NamedTensor> select_arrays(std::span<const Port> ports, GivenArrays given) {
  std::vector<NamedTensor>& arrays = given.arrays;
  const auto is_wanted = [&](const NamedTensor& array) {
    return given.input.empty() ? std::ranges::count(ports, array.name, &Port::name) > 0
                               : array.name == given.input;
  };
  if (arrays.size() == 1 && !is_wanted(arrays[0])) return {{given.input, arrays[0].tensor}};
  if (arrays.size() == ports.size() && std::ranges::none_of(arrays, is_wanted) && are_positional(arrays)) {
    for (size_t i = 0; i < ports.size(); ++i) arrays[i].name = ports[i].name;
  }
  if (std::ranges::none_of(arrays, is_wanted)) {
    fail("{} holds {}, and none is called {}; name each array after its input, as in numpy.savez(path, {}=x)",
         given.origin, quoted_names(arrays),
         given.input.empty() ? quoted_names(ports) : "'" + given.input + "'",
         given.input.empty() && !ports.empty() ? ports[0].name : given.input);
  }
  std::erase_if(arrays, std::not_fn(is_wanted));
  return std::move(arrays);
}

BoundArrays bind_arrays(std::span<const Port> ports, std::span<const GivenArrays> given) {
  std::vector<std::string> names;
  BoundArrays selected;
  for (const GivenArrays& file : given) {
    for (const NamedTensor& array : select_arrays(ports, file)) {
      names.push_back(array.name);
      selected.origins.push_back(file.origin);
      selected.tensors.push_back(array.tensor);
    }
  }
  BoundArrays bound;
  for (const size_t position : match_inputs(ports, names)) {
    bound.origins.push_back(selected.origins[position]);
    bound.tensors.push_back(selected.tensors[position]);
  }
  return bound;
}

std::vector<Tensor> fit_inputs(std::span<const Port> ports, const BoundArrays& bound) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    with_context(bound.origins[i], [&] { inputs.push_back(fit_input(ports[i], bound.tensors[i]).tensor); });
  }
  return inputs;
}

std::filesystem::path output_file(const std::filesystem::path& folder, size_t index) {
  return folder / fmt::format("output_{}.npy", index);
}

OutputFolder run_folder(const std::filesystem::path& folder) {
  return {folder, "run", {"output_+([0-9]).npy", "samples.csv"}};
}

void write_outputs(const std::filesystem::path& folder, std::span<const Tensor> outputs,
                   std::string_view samples_csv) {
  OutputSet files(run_folder(folder));
  for (size_t i = 0; i < outputs.size(); ++i) files.add(output_file("", i), serialize_npy(outputs[i]));
  if (!samples_csv.empty()) files.add("samples.csv", samples_csv);
  files.commit();
}

}  // namespace vtakit::runtime
