find_package(SQLiteCpp REQUIRED)

sptune_folder(USES core PRIVATE SQLiteCpp)
