cmake_minimum_required(VERSION 3.25)
project(sptune VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# By name, since by path CMake warns that LibTorch's folder has a libgomp too. Either will do.
set(OpenMP_gomp_LIBRARY gomp)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Folder)
include(CTest)

add_subdirectory(core)
add_subdirectory(db)
add_subdirectory(ops)
add_subdirectory(schedule)
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(measure)
add_subdirectory(costmodel)
add_subdirectory(search)
add_subdirectory(tools)
add_subdirectory(python)
include(Install)

if(BUILD_TESTING)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
