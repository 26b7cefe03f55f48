cmake_minimum_required(VERSION 3.16)
project(greeter C CXX ASM)

include(CheckSymbolExists)
check_symbol_exists(snprintf stdio.h HAS_SNPRINTF)
check_symbol_exists(no_such_function stdio.h HAS_NONSENSE)
if(NOT HAS_SNPRINTF OR HAS_NONSENSE OR NOT CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  message(FATAL_ERROR "a check of the compiler went wrong")
endif()

add_library(greet SHARED greet.c answer.S)
target_compile_options(greet PRIVATE $<$<COMPILE_LANGUAGE:C>:-fexceptions>)

add_executable(greeter main.cpp)
target_precompile_headers(greeter PRIVATE <cstdio>)
target_link_libraries(greeter greet)
