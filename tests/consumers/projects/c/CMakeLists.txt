cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(anysm 0.1 REQUIRED)
set(CMAKE_C_FLAGS "-std=c99 -Wall -Wextra -Wpedantic -Werror")

foreach(library IN ITEMS anysm anysm_static)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} anysm::${library} ${CMAKE_DL_LIBS})
  anysm_embed(with_${library} NAME answer SOURCES ../kernels/answer.cu PACKAGE ${library}.anysm
    DEFINES BASE=10 INCLUDE_DIRS ../kernels/include INSTANTIATE "answer<4, int>")
endforeach()
