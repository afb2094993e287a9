find_package(LLVM 19.1 CONFIG REQUIRED HINTS /usr/lib/llvm-19)

add_subdirectory(kernel)
add_subdirectory(schedule)
add_subdirectory(llvm)
add_subdirectory(cpu)
add_subdirectory(gpu)
add_subdirectory(jit)
