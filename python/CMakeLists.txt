find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

nanobind_add_module(sptune_python NB_SUPPRESS_WARNINGS
  arrays.cpp log.cpp module.cpp operators.cpp plans.cpp python_plan.cpp steady.cpp structures.cpp
  tuning.cpp)
target_compile_definitions(sptune_python PRIVATE SPTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sptune_python PRIVATE sptune::runtime)
# PyTorch and Triton bring their own LLVM, which must never meet ours.
target_link_options(sptune_python PRIVATE LINKER:--exclude-libs,ALL)

# The package in the build tree: the extension, with links to the sources and to the executables.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sptune)
set_target_properties(sptune_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/pyg ${package}/_report ${package}/_sweep)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  sptune/*.py sptune/*.pyi sptune/py.typed sptune/*.html sptune/*.css)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()
