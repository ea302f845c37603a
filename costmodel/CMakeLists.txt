find_package(LibTorch REQUIRED)
find_package(nlohmann_json REQUIRED)

sptune_folder(USES schedule PRIVATE $<LINK_ONLY:LibTorch::cpu> nlohmann_json::nlohmann_json)
# LibTorch carries its own copy of fmt, so the files that see its headers may not include ours.
set_source_files_properties(ensemble.cpp posterior.cpp
  PROPERTIES COMPILE_OPTIONS
  "-isystem;${LibTorch_INCLUDE_DIR};-isystem;${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")

set(shipped ${CMAKE_CURRENT_SOURCE_DIR}/shipped.model)
set_source_files_properties(model.cpp
  PROPERTIES COMPILE_DEFINITIONS SPTUNE_SHIPPED_MODEL="${shipped}" OBJECT_DEPENDS ${shipped})
