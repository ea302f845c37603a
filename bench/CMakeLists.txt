find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(sptune-bench
  kernels/machine.cpp kernels/loop.cpp kernels/main.cpp kernels/report.cpp kernels/timing.cpp)
target_link_libraries(sptune-bench
  PRIVATE sptune::runtime benchmark::benchmark CLI11::CLI11 OpenMP::OpenMP_CXX)
set_source_files_properties(kernels/machine.cpp kernels/loop.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")

find_package(nlohmann_json REQUIRED)
add_executable(sptune-bench-search search/main.cpp search/table.cpp)
target_link_libraries(sptune-bench-search PRIVATE sptune::search nlohmann_json::nlohmann_json)
target_compile_options(sptune-bench-search PRIVATE -O1)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(sptune_bench_library NB_SUPPRESS_WARNINGS interfaces/library.cpp)
target_link_libraries(sptune_bench_library PRIVATE sptune::library)

# With GNU threading, MKL shares the one OpenMP pool instead of spinning against it.
set(MKL_THREADING gnu_thread)
set(MKL_INTERFACE lp64)
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_bin)
find_package(MKL CONFIG QUIET HINTS ${python_bin}/../lib/cmake/mkl)
if(MKL_FOUND)
  target_sources(sptune-bench PRIVATE kernels/mkl.cpp)
  target_compile_definitions(sptune-bench PRIVATE SPTUNE_HAS_MKL)
  target_link_libraries(sptune-bench PRIVATE MKL::MKL)
  # MKL's layers call each other without declaring it, so the linker must keep them all.
  target_link_options(sptune-bench PRIVATE LINKER:--no-as-needed)
endif()

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cusparse)
  add_executable(sptune-bench-cuda cuda/cusparse_peer.cpp cuda/main.cpp)
  target_link_libraries(sptune-bench-cuda PRIVATE sptune::measure CLI11::CLI11 CUDA::cusparse)
  target_compile_options(sptune-bench-cuda PRIVATE -O0)
endif()
