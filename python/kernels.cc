// The kernel IR and its schedules, which vtakit.kernel offers as they are.

#include "bindings.h"
#include "compiler/host/jit/compiled_kernel.h"
#include "compiler/host/jit/cuda_kernel.h"
#include "compiler/host/kernel/builder.h"
#include "compiler/host/kernel/interpreter.h"
#include "compiler/host/schedule/schedule.h"

namespace vtakit::python {
namespace {

using namespace kernel;
using namespace nb::literals;

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);
// Takes one Expr for each axis.
using PythonFormula = nb::typed<nb::callable, nb::ellipsis, Expr>;

Formula to_formula(const PythonFormula& formula) {
  return [&formula](Index index) {
    const nb::object result = formula(*nb::cast(index, nb::rv_policy::copy));
    Expr value;
    require(!result.is_none() && nb::try_cast(result, value),
            "a formula must give an Expr or a number, not {}", nb::repr(result).c_str());
    return value;
  };
}

void bind_expressions(nb::module_& module) {
  nb::class_<Expr> expr(module, "Expr", "A scalar value. Python's numbers convert to it.");
  expr.def(nb::init_implicit<int64_t>())
      .def(nb::init_implicit<double>())
      .def("__neg__", static_cast<Unary>(&kernel::operator-))
      .def("__invert__", static_cast<Unary>(&kernel::operator~))
      .def("__abs__", static_cast<Unary>(&kernel::abs))
      .def("__bool__",
           [](const Expr&) -> bool { fail("an Expr has no truth value yet; use select, & and |"); })
      .def("__repr__", [](const Expr& self) { return to_string(self); })
      .def("astype", [](const Expr& self, nb::handle type) { return cast(to_dtype(type), self); }, "dtype"_a);

  const std::pair<std::string, Binary> arithmetic[] = {
      {"add", &kernel::operator+ },
       {"sub", &kernel::operator- },
        {"mul", &kernel::operator* },
         {"truediv", &kernel::operator/ }, {"floordiv", &kernel::floor_div}, {"mod", &kernel::floor_mod},
          {"pow", &kernel::pow},
          {"and", &kernel::operator& },
           {"or", &kernel::operator| },
            {"xor", &kernel::operator^ },
             {"lshift", &kernel::operator<< }, {"rshift", &kernel::operator>> } };
  for (const auto& [name, function] : arithmetic) {
    expr.def(("__" + name + "__").c_str(), function, nb::is_operator());
    expr.def(("__r" + name + "__").c_str(),
             [apply = function](const Expr& b, const Expr& a) { return apply(a, b); }, nb::is_operator());
  }
  const std::pair<const char*, Binary> comparisons[] = {
      {"__lt__", &kernel::operator<},
       {"__le__", &kernel::operator<= },
        {"__gt__", &kernel::operator> },
         {"__ge__", &kernel::operator>= },
          {"__eq__", &kernel::operator== }, {"__ne__", &kernel::operator!= } };
  for (const auto& [name, function] : comparisons) expr.def(name, function, nb::is_operator());

  const std::pair<const char*, Unary> functions[] = {
      {"ceil", &kernel::ceil},       {"erf", &kernel::erf},   {"exp", &kernel::exp},
      {"floor", &kernel::floor},     {"log", &kernel::log},   {"rint", &kernel::round},
      {"sigmoid", &kernel::sigmoid}, {"sqrt", &kernel::sqrt}, {"tanh", &kernel::tanh}};
  for (const auto& [name, function] : functions) module.def(name, function);
  module.def("minimum", static_cast<Binary>(&kernel::min));
  module.def("maximum", static_cast<Binary>(&kernel::max));
  module.def("select", &kernel::select, "condition"_a, "if_true"_a, "if_false"_a,
             "Evaluates only the side that is chosen.");

  nb::class_<Buffer>(module, "Buffer", "A dense array: x[i, j] reads an element.")
      .def_prop_ro("name", &Buffer::name)
      .def_prop_ro("shape", &Buffer::dims, nb::rv_policy::copy)
      .def("__getitem__", [](const Buffer& buffer, const Expr& index) { return buffer(index); })
      .def("__getitem__", [](const Buffer& buffer, const Exprs& index) { return buffer(index); });
}

void bind_builder(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel", "A tree of loops over buffers.")
      .def("__str__", [](const Kernel& self) { return to_string(self); })
      .def(
          "interpret",
          [](const Kernel& self, const Tensors& inputs, const Shape& sizes) {
            return interpret(self, inputs, sizes);
          },
          "inputs"_a, "sizes"_a = Shape{}, Unlocked(), "Runs slowly, checking every access.");

  nb::class_<codegen::CompiledKernel>(module, "CompiledKernel",
                                      "Machine code. Nothing checks the kernel's own indices.")
      .def(nb::init<Kernel, int>(), "kernel"_a, "threads"_a = 1, Unlocked())
      .def(
          "run",
          [](codegen::CompiledKernel& self, const Tensors& inputs, const Shape& sizes) {
            return self.run(inputs, sizes);
          },
          "inputs"_a, "sizes"_a = Shape{}, Unlocked(), "One call at a time.");

  nb::class_<codegen::CudaKernel>(module, "CudaKernel", "A kernel for a GPU, as its schedule has bound it.")
      .def(nb::init<Kernel>(), "kernel"_a, Unlocked())
      .def_prop_ro("ptx", &codegen::CudaKernel::ptx)
      .def(
          "run",
          [](codegen::CudaKernel& self, const Tensors& inputs, const Shape& sizes) {
            return self.run(inputs, sizes);
          },
          "inputs"_a, "sizes"_a = Shape{}, Unlocked(), "One call at a time.");

  nb::class_<Builder> builder(module, "Builder", "Writes a kernel. A formula takes one index for each axis.");
  builder.def(nb::init<std::string>(), "name"_a)
      .def("size", &Builder::size, "name"_a, "A size that is given when the kernel runs.")
      .def(
          "compute",
          [](Builder& self, const std::string& name, const Exprs& shape, const PythonFormula& formula) {
            return self.compute(name, shape, to_formula(formula));
          },
          "name"_a, "shape"_a, "formula"_a, "Defines a temporary.")
      .def(
          "define",
          [](Builder& self, const Buffer& buffer, const PythonFormula& formula) {
            self.define(buffer, to_formula(formula));
          },
          "buffer"_a, "formula"_a)
      .def("check", &Builder::check, "condition"_a, "message"_a)
      .def("finish", &Builder::finish);
  for (const auto& [name, declare] :
       {std::pair("input", &Builder::input), std::pair("output", &Builder::output)}) {
    builder.def(
        name,
        [method = declare](Builder& self, const std::string& buffer, nb::handle type, const Exprs& shape) {
          return (self.*method)(buffer, to_dtype(type), shape);
        },
        "name"_a, "dtype"_a, "shape"_a);
  }
  for (const auto& [name, reduce] : {std::pair("sum", &Builder::sum), std::pair("product", &Builder::product),
                                     std::pair("max", &Builder::max), std::pair("min", &Builder::min)}) {
    builder.def(
        name,
        [method = reduce](Builder& self, const Exprs& extents, const PythonFormula& term) {
          return (self.*method)(extents, to_formula(term));
        },
        "extents"_a, "term"_a);
  }
}

void bind_schedule(nb::module_& module) {
  nb::class_<Schedule>(module, "Schedule",
                       "Rearranges a kernel's loops and stages, by the names in its text.")
      .def(nb::init<Kernel>(), "kernel"_a)
      .def_rw("enable_check", &Schedule::enable_check)
      .def_prop_ro("kernel", &Schedule::kernel, nb::rv_policy::copy)
      .def_prop_ro("trace",
                   [](const Schedule& self) {
                     Names steps;
                     for (const Step& step : self.trace()) steps.push_back(to_string(step));
                     return steps;
                   })
      .def(
          "save",
          [](const Schedule& self, const std::filesystem::path& path) { save_trace(path, self.trace()); },
          "path"_a)
      .def(
          "replay", [](Schedule& self, const std::filesystem::path& path) { self.replay(load_trace(path)); },
          "path"_a)
      .def("loops_around", &Schedule::loops_around, "stage"_a)
      .def(
          "split",
          [](Schedule& self, const std::string& loop, int64_t factor, bool overlap, bool pad) {
            require(!overlap || !pad, "a last tile either overlaps or is padded");
            return self.split(loop, factor, overlap ? Tail::kOverlap : pad ? Tail::kPad : Tail::kGuard);
          },
          "loop"_a, "factor"_a, "overlap"_a = false, "pad"_a = false)
      .def("fuse", &Schedule::fuse, "outer"_a, "inner"_a)
      .def("reorder", &Schedule::reorder, "loops"_a)
      .def("unroll", &Schedule::unroll, "loop"_a)
      .def("vectorize", &Schedule::vectorize, "loop"_a)
      .def("parallel", &Schedule::parallel, "loop"_a)
      .def("bind", &Schedule::bind, "loop"_a, "thread_axis"_a)
      .def("compute_inline", &Schedule::compute_inline, "stage"_a)
      .def("compute_at", &Schedule::compute_at, "stage"_a, "loop"_a)
      .def("cache_read", &Schedule::cache_read, "stage"_a, "buffer"_a)
      .def("cache_write", &Schedule::cache_write, "stage"_a)
      .def("reorder_axes", &Schedule::reorder_axes, "stage"_a, "order"_a)
      .def("decompose_reduction", &Schedule::decompose_reduction, "stage"_a, "loop"_a)
      .def("rfactor", &Schedule::rfactor, "loop"_a)
      .def(
          "as_product",
          [](Schedule& self, const std::string& stage, int64_t rows, int64_t columns, int64_t depth) {
            const auto [left, right, product] = self.as_product(stage, {rows, columns, depth});
            return Names{left, right, product};
          },
          "stage"_a, "rows"_a = 1, "columns"_a = 1, "depth"_a = 1,
          "Returns the stages of both operands and of their product.");
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_expressions(module);
  bind_builder(module);
  bind_schedule(module);
}

}  // namespace vtakit::python
