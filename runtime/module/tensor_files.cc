#include "runtime/module/tensor_files.h"

#include <algorithm>

#include "runtime/module/samples.h"
#include "support/formats/npy.h"

namespace vtakit::runtime {
namespace {

std::vector<NamedTensor> select_arrays(std::vector<NamedTensor> arrays, std::span<const Port> ports,
                                       const std::string& input_name) {
  const auto is_wanted = [&](const NamedTensor& array) {
    return input_name.empty() ? std::ranges::count(ports, array.name, &Port::name) > 0
                              : array.name == input_name;
  };
  if (std::ranges::any_of(arrays, is_wanted)) {
    std::erase_if(arrays, std::not_fn(is_wanted));
  } else {
    for (NamedTensor& array : arrays) array.name = input_name;
  }
  return arrays;
}

}  // namespace

InputFiles read_input_files(std::span<const Port> ports, std::span<const std::string> arguments,
                            const ArrayReader& read) {
  std::vector<std::string> names;
  InputFiles given;
  for (const std::string& argument : arguments) {
    const auto [name, path] = split_input_argument(ports, argument);
    for (const NamedTensor& array : select_arrays(read(path), ports, name)) {
      names.push_back(array.name);
      given.paths.push_back(path);
      given.tensors.push_back(array.tensor);
    }
  }
  InputFiles matched;
  for (const size_t position : match_inputs(ports, names)) {
    matched.paths.push_back(given.paths[position]);
    matched.tensors.push_back(given.tensors[position]);
  }
  return matched;
}

std::vector<Tensor> fit_inputs(std::span<const Port> ports, const InputFiles& files) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    with_context(files.paths[i], [&] { inputs.push_back(fit_input(ports[i], files.tensors[i]).tensor); });
  }
  return inputs;
}

std::filesystem::path output_file(const std::filesystem::path& folder, size_t index) {
  return folder / fmt::format("output_{}.npy", index);
}

OutputFolder run_folder(const std::filesystem::path& folder) {
  return {folder, "run", {"output_+([0-9]).npy", "samples.csv"}};
}

void write_outputs(const std::filesystem::path& folder, std::span<const Tensor> outputs) {
  OutputSet files(run_folder(folder));
  for (size_t i = 0; i < outputs.size(); ++i) files.add(output_file("", i), serialize_npy(outputs[i]));
  files.commit();
}

}  // namespace vtakit::runtime
