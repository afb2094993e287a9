// Design-space sweeps.

#include "api/explore.h"

#include "bindings.h"
#include "explore/results_csv.h"

namespace vtakit::python {

void bind_explore(nb::module_& module) {
  using Request = api::ExploreRequest;
  nb::class_<Request>(module, "ExploreRequest")
      .def(nb::init<>())
      .def_rw("shapes", &Request::shapes)
      .def_rw("output", &Request::output)
      .def_rw("budget", &Request::budget, nb::arg("budget").none())
      .def_rw("seed", &Request::seed)
      .def_rw("confirm", &Request::confirm)
      .def_rw("threads", &Request::threads)
      // As paths, which need not be valid UTF-8.
      .def("set_files",
           [](Request& request, const std::vector<std::filesystem::path>& models,
              const std::filesystem::path& space, const std::filesystem::path& board,
              const std::filesystem::path& energy) {
             request.models.assign(models.begin(), models.end());
             request.space = space;
             request.board = board;
             request.energy = energy;
           })
      .def("set_cluster",
           [](Request& request, const std::filesystem::path& program, explore::Cluster cluster) {
             request.program = program;
             request.cluster = std::move(cluster);
           });

  module.def("explore", [](Request request) {
    // Lets Ctrl-C through.
    request.on_progress = [](const explore::Progress&) {
      const nb::gil_scoped_acquire locked;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    };
    const std::string table = [&] {
      const nb::gil_scoped_release unlocked;
      return explore::to_csv(api::explore(request));
    }();
    return nb::bytes(table.data(), table.size());
  });
}

}  // namespace vtakit::python
