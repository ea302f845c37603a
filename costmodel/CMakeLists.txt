# LibTorch carries its own copy of fmt, so nothing in this folder may include ours.
find_package(LibTorch REQUIRED)

sptune_folder(USES schedule PRIVATE LibTorch::cpu)
