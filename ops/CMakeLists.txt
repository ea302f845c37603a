sptune_folder(USES core)

# Each definition becomes a raw string literal; editing one configures the build again.
file(GLOB definitions CONFIGURE_DEPENDS *.sp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definitions})
foreach(definition IN LISTS definitions)
  cmake_path(GET definition STEM name)
  file(READ ${definition} text)
  string(APPEND built_ins "BuiltIn{\"${name}\", R\"sp(${text})sp\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_ins.inc CONTENT "@built_ins@" @ONLY)
target_include_directories(sptune_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
