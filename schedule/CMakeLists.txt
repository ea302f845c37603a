find_package(OpenMP REQUIRED COMPONENTS CXX)

sptune_folder(USES core PRIVATE OpenMP::OpenMP_CXX)
