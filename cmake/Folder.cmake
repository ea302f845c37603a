# sptune_folder([USES folder...] [PUBLIC library...] [PRIVATE library...])
#
# Makes the library sptune_<folder> from the sources below the current folder. Its include path
# holds a link to this folder alone, so including a folder that USES does not reach fails to compile.
function(sptune_folder)
  cmake_parse_arguments(ARG "" "" "USES;PUBLIC;PRIVATE" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(sptune_${folder} STATIC ${sources})
  add_library(sptune::${folder} ALIAS sptune_${folder})

  set(view ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
  target_include_directories(sptune_${folder} PUBLIC $<BUILD_INTERFACE:${view}>)

  list(TRANSFORM ARG_USES PREPEND sptune::)
  target_link_libraries(sptune_${folder} PUBLIC ${ARG_USES} ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
