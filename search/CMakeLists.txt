find_package(OpenMP REQUIRED)

sptune_folder(USES measure costmodel PRIVATE OpenMP::OpenMP_CXX)
