# What `cmake --install` writes: the Python package for a wheel, else the command and the library.
set(programs sptune sptune-tuner sptune-worker)

if(SKBUILD)
  # The tuner finds LibTorch in the torch package beside ours.
  set_target_properties(sptune-tuner PROPERTIES INSTALL_RPATH $ORIGIN/../../torch/lib)
  install(TARGETS ${programs} DESTINATION sptune/bin)
  install(TARGETS sptune_python DESTINATION sptune)
  install(FILES python/_sptune_command.py DESTINATION .)
  return()
endif()

cmake_path(GET LibTorch_CPU_LIBRARY PARENT_PATH torch_folder)
set_target_properties(sptune-tuner PROPERTIES INSTALL_RPATH ${torch_folder})
install(TARGETS ${programs} DESTINATION bin)
install(TARGETS sptune_library EXPORT sptune DESTINATION lib)
install(FILES runtime/public/sptune.h DESTINATION include/sptune)
install(EXPORT sptune NAMESPACE sptune:: FILE sptuneConfig.cmake DESTINATION lib/cmake/sptune)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(sptuneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sptuneConfigVersion.cmake DESTINATION lib/cmake/sptune)
