cmake_minimum_required(VERSION 3.16)
project(pagerank LANGUAGES CXX)

find_package(sptune 0.1 REQUIRED)

add_executable(pagerank pagerank.cpp)
target_link_libraries(pagerank PRIVATE sptune::runtime)
