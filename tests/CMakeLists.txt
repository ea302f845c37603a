find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One executable for each folder of tests, linked with the folder that it mirrors.
function(sptune_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_include_directories(test_${folder} PRIVATE .)
  target_compile_options(test_${folder} PRIVATE -O0)
  target_link_libraries(test_${folder} PRIVATE sptune::${folder} GTest::gmock_main rapidcheck ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1)
endfunction()

sptune_tests(core)
find_package(SQLiteCpp REQUIRED)
sptune_tests(db SQLiteCpp)
sptune_tests(ops)
sptune_tests(schedule)
sptune_tests(runtime)
