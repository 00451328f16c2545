cmake_minimum_required(VERSION 3.10)
project(user C)

find_package(mstx 999 QUIET)
if(mstx_FOUND)
  message(FATAL_ERROR "mstx claims to be version 999")
endif()
find_package(mstx 0.1 REQUIRED)
find_package(mstx REQUIRED)
if(NOT EXISTS "${mstx_COLLECTOR}")
  message(FATAL_ERROR "no collector at ${mstx_COLLECTOR}")
endif()

add_executable(header user.c)
target_link_libraries(header PRIVATE mstx::mstx)

add_executable(library user.c)
target_link_libraries(library PRIVATE mstx::ms_tools_ext)
