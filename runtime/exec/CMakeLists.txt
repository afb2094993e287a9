find_package(Threads REQUIRED)

vtakit_library(runtime PUBLIC vtakit::cuda vtakit::driver vtakit::loader PRIVATE Threads::Threads)
