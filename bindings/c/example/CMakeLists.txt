cmake_minimum_required(VERSION 3.16)
project(example C)

find_package(Subzero 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example Subzero::static)
