# scripts/test_real_kernel.sh builds it for AArch64.
add_executable(kernel_guest EXCLUDE_FROM_ALL guest.cc)
target_link_libraries(kernel_guest PRIVATE vtakit::runtime vtakit::devices)
target_link_options(kernel_guest PRIVATE -static -s LINKER:--gc-sections)
