cmake_minimum_required(VERSION 3.22)
project(anysm VERSION 0.1.0 DESCRIPTION "Ship a CUDA kernel once; run it on any SM" LANGUAGES C CXX)

option(ANYSM_BUILD_TESTS "Build the tests" OFF)
option(ANYSM_WERROR "Treat warnings as errors" OFF)
set(ANYSM_TOOLKIT_DIR "${PROJECT_BINARY_DIR}/toolkits" CACHE PATH
    "The folder with the tests' toolkits: cuda-11, cuda-12 and cuda-13")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

include(tools/cmake/Settings.cmake)
add_subdirectory(src)
add_subdirectory(tools/cli)

if(ANYSM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
