# Debian keeps each release under its own prefix.
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-19)
# Its C++ interface, and how a GPU's kernel is marked, change from one release to the next.
if(NOT LLVM_VERSION_MAJOR EQUAL 19)
  message(FATAL_ERROR "sptune needs LLVM 19, but found ${LLVM_PACKAGE_VERSION}; set LLVM_DIR")
endif()
llvm_map_components_to_libnames(llvm_libraries bitwriter orcjit scalaropts nativecodegen
  AArch64CodeGen AArch64Desc AArch64Info NVPTXCodeGen NVPTXDesc NVPTXInfo)

sptune_folder(USES schedule PRIVATE ${llvm_libraries})
target_include_directories(sptune_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# PyTorch and Triton bring their own LLVM, so ours must not be exported.
target_link_options(sptune_codegen INTERFACE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
