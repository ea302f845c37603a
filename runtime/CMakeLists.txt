find_package(OpenMP REQUIRED COMPONENTS CXX)

sptune_folder(USES codegen db ops PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# The public API, as the one library that is installed. It exports nothing else.
get_target_property(sources sptune_runtime SOURCES)
list(FILTER sources EXCLUDE REGEX /runtime/public/[^/]*$)
set_target_properties(sptune_runtime PROPERTIES SOURCES "${sources}")

add_library(sptune_library SHARED public/api.cpp)
target_link_libraries(sptune_library PRIVATE sptune::runtime)
add_library(sptune::library ALIAS sptune_library)
target_compile_features(sptune_library INTERFACE cxx_std_17)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/public)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/public ${CMAKE_CURRENT_BINARY_DIR}/public/sptune SYMBOLIC)
target_include_directories(sptune_library INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/public> $<INSTALL_INTERFACE:include>)
set_target_properties(sptune_library PROPERTIES
  OUTPUT_NAME sptune EXPORT_NAME runtime LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
