find_package(OpenMP REQUIRED COMPONENTS CXX)

sptune_folder(USES codegen db ops PRIVATE OpenMP::OpenMP_CXX)
