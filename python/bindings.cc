#include "bindings.h"

#include <nanobind/ndarray.h>

#include <nlohmann/json.hpp>

#include "api/usage_error.h"
#include "support/formats/npy.h"
#include "support/installation.h"

namespace vtakit::python {
namespace {

nb::module_ numpy() { return nb::module_::import_("numpy"); }

}  // namespace

DType to_dtype(nb::handle type) {
  const auto name = nb::cast<std::string>(numpy().attr("dtype")(type).attr("name"));
  for (int number = 0; number <= static_cast<int>(DType::kBfloat16); ++number) {
    if (is_dtype(number) && name_of(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  fail("the element type {} is not supported; use integers, floats or booleans", name);
}

Tensor to_tensor(nb::handle array) {
  const DType type = to_dtype(array.attr("dtype"));
  const nb::object dense = numpy().attr("asarray")(array, name_of(type).data(), "C");
  const auto elements = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(dense);
  Tensor tensor(type, nb::cast<Shape>(dense.attr("shape")));
  std::copy_n(static_cast<const std::byte*>(elements.data()), tensor.bytes().size(), tensor.bytes().begin());
  return tensor;
}

nb::object to_array(const Tensor& tensor) {
  // NumPy has no bfloat16, and .npy files have settled what to do about that.
  if (tensor.dtype() == DType::kBfloat16) return to_array(parse_npy(serialize_npy(tensor)));
  const nb::object array = numpy().attr("empty")(tensor.shape(), name_of(tensor.dtype()).data());
  std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(nb::cast<nb::ndarray<>>(array).data()));
  return array;
}

nb::bytes to_bytes(std::span<const std::byte> content) { return nb::bytes(content.data(), content.size()); }

std::span<const std::byte> view_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace vtakit::python

NB_MODULE(_native, module) {
  using namespace vtakit::python;
  const nb::exception<vtakit::Error> error(module, "Error");
  error.attr("__doc__") = "A failure, with the message that the command line gives for it.";
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const vtakit::UsageError& usage) {
          PyErr_SetString(static_cast<PyObject*>(type), usage.what());
        }
      },
      error.ptr());
  module.attr("version") = vtakit::version();
  bind_explore(module);
  bind_hardware(module);
  bind_kernels(module);
  bind_models(module);
}
