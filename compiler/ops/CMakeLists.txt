vtakit_library(ops PARTS definitions PUBLIC vtakit::graph vtakit::kernel)
# This code only writes kernels, and optimising it harder doubles its build time.
target_compile_options(vtakit_ops PRIVATE $<$<CONFIG:Release>:-O1>)
