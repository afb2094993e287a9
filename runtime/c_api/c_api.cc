// Implements include/vtakit/vtakit.h.
#include <algorithm>
#include <utility>

#include "driver/devices/open.h"
#include "runtime/exec/session.h"
#include "runtime/module/device_choice.h"
#include "runtime/module/module_file.h"
#include "vtakit/vtakit.h"

using namespace vtakit;

static runtime::Module read_for(const char* path, const std::string& device) {
  runtime::Module module = runtime::read_module(path);
  require_match(module, device);
  return module;
}

struct vtakit_session {
  vtakit_session(const char* path, const std::string& device, int threads)
      : module(read_for(path, device)),
        session(module,
                {.threads = threads > 0 ? threads : runtime::available_threads(),
                 .open_device = [this, device] { return open_device(device, module.accelerator.config); }}) {}

  runtime::Module module;
  runtime::Session session;
  std::vector<Tensor> outputs;
};

namespace {

thread_local std::string last_error;

// No exception may reach C.
template <typename Result, typename Body>
Result guarded(Result on_failure, const Body& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  } catch (const std::exception& error) {
    last_error = error.what();
  }
  return on_failure;
}

template <typename T>
T& given(T* pointer, std::string_view what) {
  require(pointer != nullptr, "{} is NULL", what);
  return *pointer;
}

const runtime::Port& port_at(const std::vector<runtime::Port>& ports, int index, std::string_view role) {
  require(index >= 0 && index < std::ssize(ports), "there is no {} {}: the model has {}", role, index,
          ports.size());
  return ports[index];
}

vtakit_tensor view_of(const runtime::Port& port, const Shape& shape, const void* data) {
  return {.name = port.name.c_str(),
          .dtype = static_cast<int32_t>(port.dtype),
          .rank = static_cast<int32_t>(shape.size()),
          .shape = shape.data(),
          .data = data,
          .size_bytes = static_cast<size_t>(element_count(shape) * size_of(port.dtype))};
}

Tensor copy_of(const vtakit_tensor& view) {
  require(is_dtype(view.dtype), "{} is no element type", view.dtype);
  require(view.rank == 0 || (view.rank > 0 && view.shape != nullptr), "its rank is {}, without a shape",
          view.rank);
  const auto dtype = static_cast<DType>(view.dtype);
  const Shape shape(view.shape, view.shape + view.rank);
  const int64_t size_bytes = element_count(shape) * size_of(dtype);
  if (size_bytes != static_cast<int64_t>(view.size_bytes)) {
    fail("{} takes {} bytes, but size_bytes is {}", runtime::format_type(dtype, shape), size_bytes,
         view.size_bytes);
  }
  require(view.data != nullptr || size_bytes == 0, "its data is NULL");
  Tensor tensor(dtype, shape);
  std::copy_n(static_cast<const std::byte*>(view.data), size_bytes, tensor.bytes().data());
  normalise_bools(tensor);
  return tensor;
}

}  // namespace

const char* vtakit_last_error() { return last_error.c_str(); }

vtakit_session* vtakit_open(const char* module_path, const char* device, int threads) {
  return guarded<vtakit_session*>(nullptr, [&] {
    const std::string name = device != nullptr ? device : "sim";
    if (!runtime::leaves_accelerator_out(name)) check_device_name(name);
    return new vtakit_session(&given(module_path, "the path"), name, threads);
  });
}

void vtakit_close(vtakit_session* session) { delete session; }

int vtakit_input_count(const vtakit_session* session) {
  return guarded(-1, [&] { return static_cast<int>(given(session, "the session").module.inputs.size()); });
}

int vtakit_output_count(const vtakit_session* session) {
  return guarded(-1, [&] { return static_cast<int>(given(session, "the session").module.outputs.size()); });
}

int vtakit_input(const vtakit_session* session, int index, vtakit_tensor* description) {
  return guarded(-1, [&] {
    const runtime::Port& port = port_at(given(session, "the session").module.inputs, index, "input");
    given(description, "the description") = view_of(port, port.shape, nullptr);
    return 0;
  });
}

int vtakit_output(const vtakit_session* session, int index, vtakit_tensor* output) {
  return guarded(-1, [&] {
    const runtime::Port& port = port_at(given(session, "the session").module.outputs, index, "output");
    require(!session->outputs.empty(), "there are no outputs until vtakit_run succeeds");
    const Tensor& tensor = session->outputs[index];
    given(output, "the output") = view_of(port, tensor.shape(), tensor.bytes().data());
    return 0;
  });
}

int vtakit_run(vtakit_session* session, const vtakit_tensor* inputs, int input_count) {
  return guarded(-1, [&] {
    // The inputs may be views of these.
    const std::vector<Tensor> last_outputs = std::exchange(given(session, "the session").outputs, {});
    require(inputs != nullptr || input_count <= 0, "the inputs are NULL");
    std::vector<std::string> names;
    for (int i = 0; i < input_count; ++i) names.emplace_back(inputs[i].name == nullptr ? "" : inputs[i].name);
    std::vector<Tensor> tensors;
    for (const size_t i : runtime::match_inputs(session->module.inputs, names)) {
      tensors.push_back(with_context(fmt::format("input {}", i), [&] { return copy_of(inputs[i]); }));
    }
    session->outputs = session->session.run(tensors);
    return 0;
  });
}
