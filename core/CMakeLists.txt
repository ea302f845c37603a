find_package(fmt REQUIRED)

sptune_folder(PUBLIC fmt::fmt)
