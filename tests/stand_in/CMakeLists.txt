# A libcuda.so.1 that runs kernels on the host. `LD_LIBRARY_PATH=<build>/stand-in` gives it to any
# program, in the place of NVIDIA's driver.
find_package(LLVM REQUIRED CONFIG)
find_package(fmt REQUIRED)

add_library(stand_in SHARED block.cpp driver.cpp emulator.cpp memory.cpp races.cpp)
set_target_properties(stand_in PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
target_include_directories(stand_in SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(stand_in PRIVATE LLVM fmt::fmt)
target_compile_options(stand_in PRIVATE -O1)
