find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED)

sptune_folder(USES runtime PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
