find_package(OpenMP REQUIRED COMPONENTS CXX)

sptune_folder(USES codegen db ops PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# An export's header is made of these files, each of which becomes a raw string literal.
set(texts Files=files.h Chip=chip.h Cpu=cpu.h Cuda=cuda.h Header=header.txt)
foreach(text IN LISTS texts)
  string(REGEX MATCH "(.*)=(.*)" _ ${text})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS export/c/${CMAKE_MATCH_2})
  file(READ export/c/${CMAKE_MATCH_2} contents)
  string(APPEND literals "constexpr const char* k${CMAKE_MATCH_1}Text = R\"c(${contents})c\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/export_texts.inc CONTENT "@literals@" @ONLY)
set_source_files_properties(export/export.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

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
