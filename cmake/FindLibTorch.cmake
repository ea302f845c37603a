# Finds the CPU libraries of LibTorch and defines LibTorch::cpu. They are taken from LibTorch_ROOT,
# else from the torch package of Python_EXECUTABLE. Torch's own TorchConfig.cmake is not used,
# because it demands the CUDA Toolkit whenever the package was built with it.
if(NOT LibTorch_ROOT)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "from importlib.util import find_spec; print(find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

find_path(LibTorch_INCLUDE_DIR ATen/core/Tensor.h HINTS ${torch_package}/include)
find_library(LibTorch_CPU_LIBRARY torch_cpu HINTS ${torch_package}/lib)
find_library(LibTorch_C10_LIBRARY c10 HINTS ${torch_package}/lib)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install torch for ${Python_EXECUTABLE}, or set LibTorch_ROOT.")

if(LibTorch_FOUND AND NOT TARGET LibTorch::cpu)
  add_library(LibTorch::cpu INTERFACE IMPORTED)
  target_include_directories(LibTorch::cpu INTERFACE ${LibTorch_INCLUDE_DIR})
  target_link_libraries(LibTorch::cpu INTERFACE ${LibTorch_CPU_LIBRARY} ${LibTorch_C10_LIBRARY})
endif()
